// A ring is updated in place between hand-written grid barriers, whose counter only grows.
#include "program.h"

const int BLOCKS = 3, THREADS = 64, CELLS = BLOCKS * THREADS, STEPS = 3;

__device__ void grid_barrier(unsigned *arrivals, unsigned &goal)
{
    goal += gridDim.x;
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        atomicAdd(arrivals, 1);
        while (atomicAdd(arrivals, 0) < goal) {
        }
        __threadfence();
    }
    __syncthreads();
}

__global__ void mix(int *ring, unsigned *arrivals)
{
    int i = blockIdx.x * THREADS + threadIdx.x;
    unsigned goal = 0;
    for (int step = 0; step < STEPS; step++) {
        int neighbour = ring[(i + 75) % CELLS];
        grid_barrier(arrivals, goal);
        ring[i] += neighbour;
        grid_barrier(arrivals, goal);
    }
}

int main()
{
    int *ring = device_samples(CELLS);
    launch_cooperative(mix, BLOCKS, THREADS, ring, device_zeros<unsigned>(1));
    print_device(ring, CELLS);
    return 0;
}
