// expect: deadlock
// The thread that has the lock waits at a barrier for the threads that wait for the lock.
#include "../case.h"

const int BLOCK = 64;

__global__ void take_turns(int *lock, int *total)
{
    while (atomicCAS(lock, 0, 1) != 0) { // <- here
    }
    __threadfence();
    *total += threadIdx.x;
#ifdef FIXED
    __threadfence();
#else
    __syncthreads(); // <- here
#endif
    atomicExch(lock, 0);
}

int main()
{
    int *total = device_zeros<int>(1);
    take_turns<<<1, BLOCK>>>(device_zeros<int>(1), total);
    return verdict(value_at(total) == sum_below(BLOCK));
}
