// Tiles of 16 threads reduce through shared memory, and the block then combines their maxima.
#include <cooperative_groups.h>

#include "program.h"

namespace cg = cooperative_groups;

const int THREADS = 64, TILE = 16;

__global__ void subtract_maximum(int *values)
{
    __shared__ int maxima[THREADS];
    cg::thread_block block = cg::this_thread_block();
    cg::thread_block_tile<TILE> tile = cg::tiled_partition<TILE>(block);
    int t = block.thread_rank(), greatest = 0;
    maxima[t] = values[t];
    for (int half = TILE / 2; half > 0; half /= 2) {
        tile.sync();
        if (tile.thread_rank() < half)
            maxima[t] = max(maxima[t], maxima[t + half]);
    }
    block.sync();
    for (int first = 0; first < THREADS; first += TILE)
        greatest = max(greatest, maxima[first]);
    values[t] -= greatest;
}

int main()
{
    int *values = device_samples(THREADS);
    subtract_maximum<<<1, THREADS>>>(values);
    print_device(values, THREADS);
    return 0;
}
