// Each thread prefetches its own elements through a cuda::pipeline, and needs no barrier.
#include <cuda/pipeline>

#include "program.h"

const int THREADS = 32, TILES = 4;

__global__ void sum_tiles(int *sums, const int *values)
{
    __shared__ int tiles[2][THREADS];
    auto pipeline = cuda::make_pipeline();
    int t = threadIdx.x;
    for (int i = 0; i <= TILES; i++) {
        pipeline.producer_acquire();
        if (i < TILES)
            cuda::memcpy_async(&tiles[i % 2][t], &values[i * THREADS + t],
                               cuda::aligned_size_t<4>(4), pipeline);
        pipeline.producer_commit();
        if (i > 0) {
            cuda::pipeline_consumer_wait_prior<1>(pipeline);
            sums[t] += tiles[1 - i % 2][t] * i;
            pipeline.consumer_release();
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
