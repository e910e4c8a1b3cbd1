// The first lane of each warp keeps the two greatest values seen, under a ticket lock.
#include "program.h"

const int BLOCKS = 3, WARPS = 2;

struct TicketLock {
    unsigned next, serving;
};

__device__ void lock(TicketLock *mutex)
{
    unsigned ticket = atomicAdd(&mutex->next, 1);
    while (*(volatile unsigned *)&mutex->serving != ticket) {
    }
    __threadfence();
}

__device__ void unlock(TicketLock *mutex)
{
    __threadfence();
    atomicAdd(&mutex->serving, 1);
}

__global__ void keep_best(int *best, TicketLock *mutex, const int *values)
{
    if (threadIdx.x % 32 != 0)
        return;
    int value = values[blockIdx.x * WARPS + threadIdx.x / 32];
    lock(mutex);
    best[1] = max(best[1], min(best[0], value));
    best[0] = max(best[0], value);
    unlock(mutex);
}

int main()
{
    int *values = device_samples(BLOCKS * WARPS), *best = device_zeros(2);
    keep_best<<<BLOCKS, WARPS * 32>>>(best, device_zeros<TicketLock>(1), values);
    print_device(best, 2);
    return 0;
}
