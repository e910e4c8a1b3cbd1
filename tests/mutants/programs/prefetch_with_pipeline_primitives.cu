// The next tile is copied asynchronously while the block works on the current one.
#include <cuda_pipeline_primitives.h>

#include "program.h"

const int THREADS = 64, TILES = 4;

__global__ void sum_tiles(int *sums, const int *values)
{
    __shared__ int tiles[2][THREADS];
    int t = threadIdx.x;
    __pipeline_memcpy_async(&tiles[0][t], &values[t], sizeof(int));
    __pipeline_commit();
    for (int i = 0; i < TILES; i++) {
        if (i + 1 < TILES)
            __pipeline_memcpy_async(&tiles[1 - i % 2][t], &values[(i + 1) * THREADS + t],
                                    sizeof(int));
        __pipeline_commit();
        __pipeline_wait_prior(1);
        __syncthreads();
        sums[t] += tiles[i % 2][THREADS - 1 - t] * (i + 1);
        __syncthreads();
    }
}

int main()
{
    int *values = device_samples(TILES * THREADS), *sums = device_zeros(THREADS);
    sum_tiles<<<1, THREADS>>>(sums, values);
    print_device(sums, THREADS);
    return 0;
}
