// expect: global-race
// says: grid.sync()
#include <cooperative_groups.h>

#include "../case.h"

const int BLOCKS = 2, BLOCK = 32, N = BLOCKS * BLOCK;

__global__ void reverse_twice(int *values)
{
    auto grid = cooperative_groups::this_grid();
    int i = grid.thread_rank();
    for (int round = 0; round < 2; round++) {
        int opposite = values[N - 1 - i]; // <- here
#ifdef FIXED
        grid.sync();
#endif
        values[i] = opposite; // <- here
        grid.sync();
    }
}

int main()
{
    int *values = device_sequence(N);
    void *arguments[] = {&values};
    cudaLaunchCooperativeKernel(reverse_twice, BLOCKS, BLOCK, arguments);
    return verdict(holds(values, N, [](int i) { return i; }));
}
