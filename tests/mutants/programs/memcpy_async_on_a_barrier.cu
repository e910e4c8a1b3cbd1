// Each thread's cuda::memcpy_async completes on a cuda::barrier, before others read the tile.
#include <cuda/barrier>

#include "program.h"

const int THREADS = 64, TILES = 3;

__global__ void sum_tiles(int *sums, const int *values)
{
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    __shared__ int tile[THREADS];
    int t = threadIdx.x;
    if (t == 0)
        init(&barrier, THREADS);
    __syncthreads();
    for (int i = 0; i < TILES; i++) {
        cuda::memcpy_async(&tile[t], &values[i * THREADS + t], cuda::aligned_size_t<4>(4), barrier);
        barrier.arrive_and_wait();
        sums[t] += tile[THREADS - 1 - t] * (i + 1);
        barrier.arrive_and_wait();
    }
}

int main()
{
    int *values = device_samples(TILES * THREADS), *sums = device_zeros(THREADS);
    sum_tiles<<<1, THREADS>>>(sums, values);
    print_device(sums, THREADS);
    return 0;
}
