// expect: kernel-abort
// A queue traps when it overflows, and was made for half as many items as come.
#include "../case.h"

const int N = 128;

#ifdef FIXED
const int CAPACITY = N;

#else
const int CAPACITY = N / 2;

#endif

__device__ void push(int *queue, int *length, int item)
{
    int slot = atomicAdd(length, 1);
    if (slot >= CAPACITY)
        __trap(); // <- here
    queue[slot] = item;
}

__global__ void enqueue(int *queue, int *length)
{
    push(queue, length, threadIdx.x);
}

int main()
{
    int *length = device_zeros<int>(1);
    enqueue<<<1, N>>>(device_unwritten<int>(CAPACITY), length);
    return verdict(value_at(length) == N);
}
