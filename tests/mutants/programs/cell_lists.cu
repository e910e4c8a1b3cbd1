// Particles push themselves onto their cells' linked lists, which the block then walks.
#include "program.h"

const int PARTICLES = 96, CELLS = 8;

__global__ void weigh_cells(int *weights, int *heads, int *links, const int *masses)
{
    // The lists number particles from 1, so that 0 ends a list.
    int t = threadIdx.x;
    links[t] = atomicExch_block(&heads[masses[t] % CELLS], t + 1);
    __syncthreads();
    if (t < CELLS) {
        for (int particle = heads[t]; particle != 0; particle = links[particle - 1])
            weights[t] += masses[particle - 1];
    }
}

int main()
{
    int *masses = device_samples(PARTICLES), *weights = device_zeros(CELLS);
    weigh_cells<<<1, PARTICLES>>>(weights, device_zeros(CELLS), device_zeros(PARTICLES), masses);
    print_device(weights, CELLS);
    return 0;
}
