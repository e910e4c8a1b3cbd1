// A block-wide sum from shuffles, called twice on the same shared memory, then added atomically.
#include "program.h"

const int BLOCKS = 3, WARPS = 4, THREADS = WARPS * 32;

__device__ int warp_sum(int value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(~0u, value, distance);
    return value;
}

__device__ int block_sum(int value)
{
    __shared__ int partial[WARPS];
    int lane = threadIdx.x % 32;
    value = warp_sum(value);
    if (lane == 0)
        partial[threadIdx.x / 32] = value;
    __syncthreads();
    value = warp_sum(lane < WARPS ? partial[lane] : 0);
    __syncthreads();
    return value;
}

__global__ void spread(int *total, const int *values)
{
    int value = values[blockIdx.x * THREADS + threadIdx.x];
    int mean = block_sum(value) / THREADS;
    int deviation = block_sum(abs(value - mean));
    if (threadIdx.x == 0)
        atomicAdd(total, deviation);
}

int main()
{
    int *values = device_samples(BLOCKS * THREADS), *total = device_zeros(1);
    spread<<<BLOCKS, THREADS>>>(total, values);
    print_device(total, 1);
    return 0;
}
