// Each block publishes a partial sum, and the last block to finish adds them up.
#include "program.h"

const int BLOCKS = 5, THREADS = 64;

__global__ void sum(int *total, int *partial, unsigned *finished, const int *values)
{
    __shared__ int block_sum;
    __shared__ bool is_last;
    int t = threadIdx.x;
    if (t == 0)
        block_sum = 0;
    __syncthreads();
    atomicAdd(&block_sum, values[blockIdx.x * THREADS + t]);
    __syncthreads();
    if (t == 0) {
        partial[blockIdx.x] = block_sum;
        __threadfence();
        is_last = atomicInc(finished, BLOCKS) == BLOCKS - 1;
        __threadfence();
    }
    __syncthreads();
    if (is_last && t >= THREADS - BLOCKS)
        atomicAdd(total, partial[THREADS - 1 - t]);
}

int main()
{
    int *values = device_samples(BLOCKS * THREADS), *total = device_zeros(1);
    sum<<<BLOCKS, THREADS>>>(total, device_zeros(BLOCKS), device_zeros<unsigned>(1), values);
    print_device(total, 1);
    return 0;
}
