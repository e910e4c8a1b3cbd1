// Worker blocks count down a cuda::latch, on which the last block waits before it gathers.
#include <cuda/latch>
#include <new>

#include "program.h"

using Latch = cuda::latch<cuda::thread_scope_device>;

const int WORKERS = 3, THREADS = 8;

__global__ void set_up(Latch *latch)
{
    new (latch) Latch(WORKERS * THREADS);
}

__global__ void square_and_sum(int *sums, int *rows, Latch *latch)
{
    int t = threadIdx.x;
    if (blockIdx.x < WORKERS) {
        rows[blockIdx.x * THREADS + t] *= rows[blockIdx.x * THREADS + t];
        latch->count_down();
    } else {
        latch->wait();
        for (int row = 0; row < WORKERS; row++)
            sums[t] += rows[row * THREADS + t];
    }
}

int main()
{
    int *rows = device_samples(WORKERS * THREADS), *sums = device_zeros(THREADS);
    Latch *latch = device_zeros<Latch>(1);
    set_up<<<1, 1>>>(latch);
    launch_cooperative(square_and_sum, WORKERS + 1, THREADS, sums, rows, latch);
    print_device(sums, THREADS);
    return 0;
}
