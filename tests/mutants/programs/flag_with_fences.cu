// One block fills a table and raises an atomic flag, for which the other blocks wait.
#include "program.h"

const int BLOCKS = 3, THREADS = 64;

__global__ void broadcast(int *values, int *table, int *is_ready)
{
    int t = threadIdx.x;
    if (blockIdx.x == 0) {
        table[t] = values[t] * values[t];
        __syncthreads();
        if (t == 0) {
            __threadfence();
            atomicExch(is_ready, 1);
        }
    } else {
        if (t == 0) {
            while (atomicOr(is_ready, 0) == 0) {
            }
            __threadfence();
        }
        __syncthreads();
        values[blockIdx.x * THREADS + t] += table[THREADS - 1 - t];
    }
}

int main()
{
    int *values = device_samples(BLOCKS * THREADS), *table = device_zeros(THREADS);
    launch_cooperative(broadcast, BLOCKS, THREADS, values, table, device_zeros(1));
    print_device(values, BLOCKS * THREADS);
    return 0;
}
