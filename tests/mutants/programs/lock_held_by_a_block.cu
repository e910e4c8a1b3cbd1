// One thread takes a lock for its whole block, which then adds a row to the shared totals.
#include "program.h"

const int BLOCKS = 4, THREADS = 64;

__global__ void add_rows(int *totals, int *mutex, const int *rows)
{
    if (threadIdx.x == 0) {
        while (atomicExch(mutex, 1) != 0)
            __nanosleep(20);
        __threadfence();
    }
    __syncthreads();
    totals[threadIdx.x] += rows[blockIdx.x * THREADS + threadIdx.x];
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        atomicExch(mutex, 0);
    }
}

int main()
{
    int *rows = device_samples(BLOCKS * THREADS), *totals = device_zeros(THREADS);
    add_rows<<<BLOCKS, THREADS>>>(totals, device_zeros(1), rows);
    print_device(totals, THREADS);
    return 0;
}
