// expect: shared-race
// nvcc: -arch=compute_80
// says: asynchronous copy
// needs-cpu: copies in flight
// Of two tiles in flight, the loop waits for one too few.
#include "../case.h"

#include <cuda_pipeline.h>

const int TILE = 64, TILES = 6;

__global__ void add_tiles_reversed(const int *in, int *out)
{
    __shared__ int tiles[2][TILE];
    int t = threadIdx.x, sum = 0;
    __pipeline_memcpy_async(&tiles[0][t], &in[t], sizeof(int)); // <- here
    __pipeline_commit();
    for (int i = 1; i <= TILES; i++) {
        if (i < TILES)
            __pipeline_memcpy_async(&tiles[i % 2][t], &in[i * TILE + t], sizeof(int)); // <- here
        __pipeline_commit();
#ifdef FIXED
        __pipeline_wait_prior(1);
#else
        __pipeline_wait_prior(2);
#endif
        __syncthreads();
        sum += tiles[(i - 1) % 2][TILE - 1 - t]; // <- here
        __syncthreads();
    }
    out[t] = sum;
}

int main()
{
    int *in = device_sequence(TILE * TILES), *out = device_unwritten<int>(TILE);
    add_tiles_reversed<<<1, TILE>>>(in, out);
    return verdict(
        holds(out, TILE, [](int t) { return sum_below(TILES) * TILE + TILES * (TILE - 1 - t); }));
}
