// In each round the grid clears a total, adds to it atomically and reads it, as solvers do.
#include <cooperative_groups.h>

#include "program.h"

namespace cg = cooperative_groups;

const int BLOCKS = 3, THREADS = 32, COUNT = BLOCKS * THREADS, ROUNDS = 3;

__global__ void iterate(int *values, int *total)
{
    cg::grid_group grid = cg::this_grid();
    int i = grid.thread_rank();
    for (int round = 0; round < ROUNDS; round++) {
        if (i == 0)
            *total = 0;
        grid.sync();
        atomicAdd(total, values[i]);
        grid.sync();
        values[i] = (values[i] + *total) % 101;
        grid.sync();
    }
}

int main()
{
    int *values = device_samples(COUNT);
    launch_cooperative(iterate, BLOCKS, THREADS, values, device_zeros(1));
    print_device(values, COUNT);
    return 0;
}
