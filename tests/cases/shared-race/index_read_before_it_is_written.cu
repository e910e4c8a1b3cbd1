// expect: shared-race
// The early read finds nothing written and leads to a bad store, but the race is the mistake.
#include "../case.h"

const int BLOCK = 128;

__global__ void scatter(const int *targets, int *out)
{
    __shared__ int staged[BLOCK];
    staged[threadIdx.x] = targets[threadIdx.x]; // <- here
#ifdef FIXED
    __syncthreads();
#endif
    if (threadIdx.x < 32)
        out[staged[BLOCK - 1 - threadIdx.x]] = 1; // <- here
}

int main()
{
    int *out = device_zeros<int>(BLOCK);
    scatter<<<1, BLOCK>>>(device_sequence(BLOCK), out);
    return verdict(holds(out, BLOCK, [](int i) { return i >= BLOCK - 32; }));
}
