// expect: deadlock
// A thread that finds the table full returns with the lock still in its hand.
#include "../case.h"

const int CAPACITY = 10;

__device__ int lock, used;
__device__ void unlock()
{
    __threadfence();
    atomicExch(&lock, 0);
}

__global__ void enrol(int *table)
{
    if (threadIdx.x != 0)
        return;
    while (atomicCAS(&lock, 0, 1) != 0) { // <- here
    }
    __threadfence();
    if (used == CAPACITY) {
#ifdef FIXED
        unlock();
#endif
        return;
    }
    table[used++] = 1;
    unlock();
}

int main()
{
    int *table = device_zeros<int>(CAPACITY);
    enrol<<<2 * CAPACITY, 32>>>(table);
    return verdict(holds(table, CAPACITY, [](int) { return 1; }));
}
