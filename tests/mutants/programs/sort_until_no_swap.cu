// Odd-even transposition sort, which __syncthreads_or ends once no thread has swapped.
#include "program.h"

const int THREADS = 40, COUNT = 2 * THREADS;

__device__ bool order_pair(int *keys, int left)
{
    if (left + 1 == COUNT || keys[left] <= keys[left + 1])
        return false;
    int larger = keys[left];
    keys[left] = keys[left + 1];
    keys[left + 1] = larger;
    return true;
}

__global__ void sort(int *keys)
{
    bool has_swapped;
    do {
        has_swapped = order_pair(keys, 2 * threadIdx.x);
        __syncthreads();
        has_swapped |= order_pair(keys, 2 * threadIdx.x + 1);
    } while (__syncthreads_or(has_swapped));
}

int main()
{
    int *keys = device_samples(COUNT);
    sort<<<1, THREADS>>>(keys);
    print_device(keys, COUNT);
    return 0;
}
