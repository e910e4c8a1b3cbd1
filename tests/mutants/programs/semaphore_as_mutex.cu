// A cuda::binary_semaphore guards a sum and a sum of squares.
#include <cuda/semaphore>

#include "program.h"

const int BLOCKS = 3, THREADS = 2;

__device__ cuda::binary_semaphore<cuda::thread_scope_device> mutex(1);

__global__ void accumulate(int *moments, const int *values)
{
    int value = values[blockIdx.x * THREADS + threadIdx.x];
    mutex.acquire();
    moments[0] += value;
    moments[1] += value * value;
    mutex.release();
}

int main()
{
    int *values = device_samples(BLOCKS * THREADS), *moments = device_zeros(2);
    accumulate<<<BLOCKS, THREADS>>>(moments, values);
    print_device(moments, 2);
    return 0;
}
