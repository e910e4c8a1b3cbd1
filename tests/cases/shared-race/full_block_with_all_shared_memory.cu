// expect: shared-race
// The checks must leave room for 1024 threads, and for all the shared memory that a block can have.
#include "../case.h"

const int THREADS = 1024;

__global__ void reverse(int *values, int words)
{
    extern __shared__ int tile[];
    int *last = tile + words - THREADS;
    last[threadIdx.x] = values[blockIdx.x * THREADS + threadIdx.x]; // <- here
#ifdef FIXED
    __syncthreads();
#endif
    values[blockIdx.x * THREADS + threadIdx.x] = last[THREADS - 1 - threadIdx.x]; // <- here
}

int main()
{
    int bytes, *values = device_sequence(2 * THREADS);
    cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0);
    cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    reverse<<<2, THREADS, bytes>>>(values, bytes / sizeof(int));
    return verdict(holds(values, 2 * THREADS, [](int i) { return i ^ (THREADS - 1); }));
}
