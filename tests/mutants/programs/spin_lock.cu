// A thread of each block updates a count and a sum under one compare-and-swap lock.
#include "program.h"

const int BLOCKS = 6;

__device__ void lock(int *mutex)
{
    while (atomicCAS(mutex, 0, 1) != 0) {
    }
    __threadfence();
}

__device__ void unlock(int *mutex)
{
    __threadfence();
    atomicExch(mutex, 0);
}

__global__ void accumulate(int *totals, int *mutex, const int *values)
{
    if (threadIdx.x != 0)
        return;
    lock(mutex);
    totals[0] += 1;
    totals[1] += values[blockIdx.x];
    unlock(mutex);
}

int main()
{
    int *values = device_samples(BLOCKS), *totals = device_zeros(2), *mutex = device_zeros(1);
    accumulate<<<BLOCKS, 32>>>(totals, mutex, values);
    print_device(totals, 2);
    return 0;
}
