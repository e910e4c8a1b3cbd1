// Each block sums its part of an array by halving a tile in shared memory.
#include "program.h"

const int BLOCKS = 3, THREADS = 128;

__global__ void sum(int *sums, const int *values)
{
    __shared__ int tile[THREADS];
    int t = threadIdx.x;
    tile[t] = values[blockIdx.x * THREADS + t];
    __syncthreads();
    for (int half = THREADS / 2; half > 0; half /= 2) {
        if (t < half)
            tile[t] += tile[t + half];
        __syncthreads();
    }
    if (t == 0)
        sums[blockIdx.x] = tile[0];
}

int main()
{
    int *values = device_samples(BLOCKS * THREADS), *sums = device_zeros(BLOCKS);
    sum<<<BLOCKS, THREADS>>>(sums, values);
    print_device(sums, BLOCKS);
    return 0;
}
