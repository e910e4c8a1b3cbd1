// An array is reversed in place: staged by asynchronous copies, and then stored over its source.
#include <cuda_pipeline_primitives.h>

#include "program.h"

const int THREADS = 64;

__global__ void reverse(int *values)
{
    __shared__ int tile[THREADS];
    int t = threadIdx.x;
    __pipeline_memcpy_async(&tile[t], &values[t], sizeof(int));
    __pipeline_commit();
    __pipeline_wait_prior(0);
    values[t] = t;
    __syncthreads();
    values[t] += 100 * tile[THREADS - 1 - t];
}

int main()
{
    int *values = device_samples(THREADS);
    reverse<<<1, THREADS>>>(values);
    print_device(values, THREADS);
    return 0;
}
