// expect: shared-race
// Thread 0 clears the flag for the next round while others have yet to test it. They leave the loop
// and wait at another barrier, which only follows from the race.
#include "../case.h"

const int BLOCK = 128;

__global__ void halve_until_small(int *values)
{
    __shared__ int changed, halved[BLOCK];
    int value = values[threadIdx.x];
    bool again = true;
    while (again) {
        if (threadIdx.x == 0)
            changed = 0; // <- here
        __syncthreads();
        if (value > 1) {
            value /= 2;
            atomicOr(&changed, 1);
        }
        __syncthreads();
        again = changed; // <- here
#ifdef FIXED
        __syncthreads();
#endif
    }
    halved[threadIdx.x] = value;
    __syncthreads();
    values[threadIdx.x] = halved[BLOCK - 1 - threadIdx.x];
}

int main()
{
    int *values = device_sequence(BLOCK);
    halve_until_small<<<1, BLOCK>>>(values);
    return verdict(holds(values, BLOCK, [](int i) { return i < BLOCK - 1; }));
}
