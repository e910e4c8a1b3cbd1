// Each block counts into shared memory with atomics, and then adds its counts to the global ones.
#include "program.h"

const int BLOCKS = 3, THREADS = 96, BINS = 16;

__global__ void count_keys(int *histogram, const int *values)
{
    __shared__ int counts[BINS];
    int t = threadIdx.x;
    if (t < BINS)
        counts[t] = 0;
    __syncthreads();
    atomicAdd(&counts[values[blockIdx.x * THREADS + t] % BINS], 1);
    __syncthreads();
    if (t < BINS)
        atomicAdd(&histogram[t], counts[t]);
}

int main()
{
    int *values = device_samples(BLOCKS * THREADS), *histogram = device_zeros(BINS);
    count_keys<<<BLOCKS, THREADS>>>(histogram, values);
    print_device(histogram, BINS);
    return 0;
}
