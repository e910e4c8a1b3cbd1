// The warps of a block take a lock in shared memory, with fences of the block's scope.
#include "program.h"

const int WARPS = 4, THREADS = WARPS * 32;

__global__ void sum(int *result, const int *values)
{
    __shared__ int mutex, total;
    if (threadIdx.x == 0)
        mutex = total = 0;
    __syncthreads();
    int part = __reduce_add_sync(~0u, values[threadIdx.x]);
    if (threadIdx.x % 32 == 0) {
        while (atomicCAS(&mutex, 0, 1) != 0) {
        }
        __threadfence_block();
        total += part;
        __threadfence_block();
        atomicExch(&mutex, 0);
    }
    __syncthreads();
    if (threadIdx.x == 0)
        *result = total;
}

int main()
{
    int *values = device_samples(THREADS), *result = device_zeros(1);
    sum<<<1, THREADS>>>(result, values);
    print_device(result, 1);
    return 0;
}
