// A cuda::barrier in shared memory guards a tile, with arrival and wait apart in every other phase.
#include <cuda/barrier>

#include "program.h"

const int THREADS = 64, ROUNDS = 3;

__global__ void mix(int *values)
{
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    __shared__ int tile[THREADS];
    int t = threadIdx.x;
    if (t == 0)
        init(&barrier, THREADS);
    __syncthreads();
    for (int round = 0; round < ROUNDS; round++) {
        tile[t] = values[t];
        barrier.arrive_and_wait();
        int neighbour = tile[(t + 37) % THREADS];
        auto token = barrier.arrive();
        values[t] += neighbour;
        barrier.wait(cuda::std::move(token));
    }
}

int main()
{
    int *values = device_samples(THREADS);
    mix<<<1, THREADS>>>(values);
    print_device(values, THREADS);
    return 0;
}
