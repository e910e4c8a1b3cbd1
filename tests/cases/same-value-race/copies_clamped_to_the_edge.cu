// expect: same-value-race
// nvcc: -arch=compute_80
// The threads past the edge all copy the last element again.
#include "../case.h"

#include <cuda_pipeline.h>

const int TILE = 96, LAST = 40;

__global__ void extend_edge(const int *in, int *out)
{
    __shared__ int tile[TILE];
    int i = min((int)threadIdx.x, LAST);
    unsigned to = __cvta_generic_to_shared(tile + i);
#ifdef FIXED
    if (threadIdx.x <= LAST)
#endif
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(in + i)); // <- here
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    out[threadIdx.x] = tile[i];
}

int main()
{
    int *in = device_sequence(TILE), *out = device_unwritten<int>(TILE);
    extend_edge<<<1, TILE>>>(in, out);
    return verdict(holds(out, TILE, [](int t) { return t < LAST ? t : LAST; }));
}
