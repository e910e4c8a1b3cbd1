// A cuda::barrier of the device's scope, in global memory, separates the steps of all blocks.
#include <cuda/barrier>

#include "program.h"

using Barrier = cuda::barrier<cuda::thread_scope_device>;

const int BLOCKS = 3, THREADS = 8, CELLS = BLOCKS * THREADS, STEPS = 3;

__global__ void set_up(Barrier *barrier)
{
    init(barrier, CELLS);
}

__global__ void mix(int *ring, Barrier *barrier)
{
    int i = blockIdx.x * THREADS + threadIdx.x;
    for (int step = 0; step < STEPS; step++) {
        int neighbour = ring[(i + 11) % CELLS];
        barrier->arrive_and_wait();
        ring[i] += neighbour;
        barrier->arrive_and_wait();
    }
}

int main()
{
    int *ring = device_samples(CELLS);
    Barrier *barrier = device_zeros<Barrier>(1);
    set_up<<<1, 1>>>(barrier);
    launch_cooperative(mix, BLOCKS, THREADS, ring, barrier);
    print_device(ring, CELLS);
    return 0;
}
