// A block stages tiles with the memcpy_async of cooperative groups, one tile ahead.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>

#include "program.h"

namespace cg = cooperative_groups;

const int THREADS = 64, TILES = 3;

__global__ void sum_tiles(int *sums, const int *values)
{
    __shared__ __align__(16) int tiles[2][THREADS];
    cg::thread_block block = cg::this_thread_block();
    int t = block.thread_rank();
    cg::memcpy_async(block, tiles[0], values, sizeof(tiles[0]));
    for (int i = 0; i < TILES; i++) {
        if (i + 1 < TILES) {
            cg::memcpy_async(block, tiles[1 - i % 2], values + (i + 1) * THREADS, sizeof(tiles[0]));
            cg::wait_prior<1>(block);
        } else {
            cg::wait(block);
        }
        sums[t] += tiles[i % 2][THREADS - 1 - t] * (i + 1);
        block.sync();
    }
}

int main()
{
    int *values = device_samples(TILES * THREADS), *sums = device_zeros(THREADS);
    sum_tiles<<<1, THREADS>>>(sums, values);
    print_device(sums, THREADS);
    return 0;
}
