// A ring is relaxed in place, with a grid.sync() after the reads and another after the writes.
#include <cooperative_groups.h>

#include "program.h"

namespace cg = cooperative_groups;

const int BLOCKS = 3, THREADS = 64, CELLS = BLOCKS * THREADS, STEPS = 3;

__global__ void relax(int *ring)
{
    cg::grid_group grid = cg::this_grid();
    int i = grid.thread_rank();
    for (int step = 0; step < STEPS; step++) {
        int neighbours = ring[(i + CELLS - 1) % CELLS] + ring[(i + 1) % CELLS];
        grid.sync();
        ring[i] += neighbours;
        grid.sync();
    }
}

int main()
{
    int *ring = device_samples(CELLS);
    launch_cooperative(relax, BLOCKS, THREADS, ring);
    print_device(ring, CELLS);
    return 0;
}
