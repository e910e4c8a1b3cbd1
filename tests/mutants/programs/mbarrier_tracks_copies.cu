// Asynchronous copies arrive on an mbarrier, through the primitives of the C interface.
#include <cuda_awbarrier_primitives.h>
#include <cuda_pipeline_primitives.h>

#include "program.h"

const int THREADS = 64, TILES = 3;

__global__ void sum_tiles(int *sums, const int *values)
{
    __shared__ __mbarrier_t barrier;
    __shared__ int tile[THREADS];
    int t = threadIdx.x;
    if (t == 0)
        __mbarrier_init(&barrier, THREADS);
    __syncthreads();
    for (int i = 0; i < TILES; i++) {
        __pipeline_memcpy_async(&tile[t], &values[i * THREADS + t], sizeof(int));
        __pipeline_arrive_on(&barrier);
        __mbarrier_token_t filled = __mbarrier_arrive(&barrier);
        while (!__mbarrier_test_wait(&barrier, filled)) {
        }
        sums[t] += tile[THREADS - 1 - t] * (i + 1);
        __mbarrier_token_t drained = __mbarrier_arrive(&barrier);
        while (!__mbarrier_test_wait(&barrier, drained)) {
        }
    }
}

int main()
{
    int *values = device_samples(TILES * THREADS), *sums = device_zeros(THREADS);
    sum_tiles<<<1, THREADS>>>(sums, values);
    print_device(sums, THREADS);
    return 0;
}
