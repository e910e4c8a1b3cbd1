// expect: shared-race
// nvcc: -arch=compute_80
// A thread's wait covers its own copies, and not those of the others.
#include "../case.h"

#include <cuda_pipeline.h>

const int TILE = 64;

__global__ void reverse(const int *in, int *out)
{
    __shared__ int tile[TILE];
    __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], sizeof(int)); // <- here
    __pipeline_commit();
    __pipeline_wait_prior(0);
#ifdef FIXED
    __syncthreads();
#endif
    out[threadIdx.x] = tile[TILE - 1 - threadIdx.x]; // <- here
}

int main()
{
    int *in = device_sequence(TILE), *out = device_unwritten<int>(TILE);
    reverse<<<1, TILE>>>(in, out);
    return verdict(holds(out, TILE, [](int t) { return TILE - 1 - t; }));
}
