// A cuda::pipeline of two stages that a whole block fills and drains.
#include <cooperative_groups.h>
#include <cuda/pipeline>

#include "program.h"

const int THREADS = 64, TILES = 4, STAGES = 2;

__global__ void sum_tiles(int *sums, const int *values)
{
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, STAGES> state;
    __shared__ int tiles[STAGES][THREADS];
    auto block = cooperative_groups::this_thread_block();
    auto pipeline = cuda::make_pipeline(block, &state);
    int t = threadIdx.x, fetched = 0;
    for (int i = 0; i < TILES; i++) {
        for (; fetched < min(TILES, i + STAGES); fetched++) {
            pipeline.producer_acquire();
            cuda::memcpy_async(block, tiles[fetched % STAGES], values + fetched * THREADS,
                               cuda::aligned_size_t<4>(sizeof(tiles[0])), pipeline);
            pipeline.producer_commit();
        }
        pipeline.consumer_wait();
        sums[t] += tiles[i % STAGES][THREADS - 1 - t] * (i + 1);
        pipeline.consumer_release();
    }
}

int main()
{
    int *values = device_samples(TILES * THREADS), *sums = device_zeros(THREADS);
    sum_tiles<<<1, THREADS>>>(sums, values);
    print_device(sums, THREADS);
    return 0;
}
