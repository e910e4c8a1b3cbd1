// Steps alternate between two arrays, with a sense-reversing grid barrier after each.
#include "program.h"

const int BLOCKS = 3, THREADS = 64, CELLS = BLOCKS * THREADS, STEPS = 4;

__device__ unsigned arrivals;
__device__ volatile int released_sense;

__device__ void grid_barrier(int &sense)
{
    sense = !sense;
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        if (atomicInc(&arrivals, gridDim.x - 1) == gridDim.x - 1) {
            __threadfence();
            released_sense = sense;
        }
        while (released_sense != sense) {
        }
        __threadfence();
    }
    __syncthreads();
}

__global__ void mix(int *even, int *odd)
{
    int i = blockIdx.x * THREADS + threadIdx.x, sense = 0;
    for (int step = 0; step < STEPS; step++) {
        int *from = step % 2 ? odd : even, *to = step % 2 ? even : odd;
        to[i] = from[i] + 2 * from[CELLS - 1 - i];
        grid_barrier(sense);
    }
}

int main()
{
    int *even = device_samples(CELLS), *odd = device_zeros(CELLS);
    launch_cooperative(mix, BLOCKS, THREADS, even, odd);
    print_device(even, CELLS);
    return 0;
}
