// expect: shared-race
// nvcc: -arch=compute_80
// needs-cpu: copies in flight
// The barrier comes before the wait, so the first warp's copies may land after the second has read.
#include "../case.h"

#include <cuda_pipeline.h>

const int TILE = 64, HALF = TILE / 2;

__global__ void repeat_first_half(const int *in, int *out)
{
    __shared__ int tile[TILE];
    __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], sizeof(int)); // <- here
    __pipeline_commit();
    __syncthreads();
    __pipeline_wait_prior(0);
#ifdef FIXED
    __syncthreads();
#endif
    out[threadIdx.x] = tile[threadIdx.x % HALF]; // <- here
}

int main()
{
    int *in = device_sequence(TILE), *out = device_unwritten<int>(TILE);
    repeat_first_half<<<1, TILE>>>(in, out);
    return verdict(holds(out, TILE, [](int t) { return t % HALF; }));
}
