// A kernel in one stream hands a table to a kernel in another, through a flag and fences.
#include "program.h"

const int THREADS = 64;

__global__ void produce(int *table, int *is_ready)
{
    table[threadIdx.x] *= 3;
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        atomicExch(is_ready, 1);
    }
}

__global__ void consume(int *out, int *table, int *is_ready)
{
    if (threadIdx.x == 0) {
        while (atomicAdd(is_ready, 0) == 0) {
        }
        __threadfence();
    }
    __syncthreads();
    out[threadIdx.x] = table[THREADS - 1 - threadIdx.x];
}

int main()
{
    int *table = device_samples(THREADS), *out = device_zeros(THREADS), *is_ready = device_zeros(1);
    cudaStream_t producer = non_blocking_stream(), consumer = non_blocking_stream();
    produce<<<1, THREADS, 0, producer>>>(table, is_ready);
    consume<<<1, THREADS, 0, consumer>>>(out, table, is_ready);
    cudaDeviceSynchronize();
    print_device(out, THREADS);
    return 0;
}
