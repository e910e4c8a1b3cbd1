// The split barriers of a block and of a grid, with private work between arrival and wait.
#include <cooperative_groups.h>
#include <utility>

#include "program.h"

namespace cg = cooperative_groups;

const int BLOCKS = 2, THREADS = 64, COUNT = BLOCKS * THREADS;

__global__ void exchange(int *values, int *published)
{
    __shared__ int tile[THREADS];
    cg::thread_block block = cg::this_thread_block();
    cg::grid_group grid = cg::this_grid();
    int t = block.thread_rank(), i = grid.thread_rank();
    tile[t] = values[i];
    auto in_block = block.barrier_arrive();
    values[i] *= 3;
    block.barrier_wait(std::move(in_block));
    published[i] = tile[THREADS - 1 - t];
    auto in_grid = grid.barrier_arrive();
    values[i] += i;
    grid.barrier_wait(std::move(in_grid));
    values[i] += published[(i + THREADS) % COUNT];
}

int main()
{
    int *values = device_samples(COUNT);
    launch_cooperative(exchange, BLOCKS, THREADS, values, device_zeros(COUNT));
    print_device(values, COUNT);
    return 0;
}
