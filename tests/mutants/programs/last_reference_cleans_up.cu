// Blocks drop references to a cuda::atomic count, relaxed but fenced, and the last one gathers.
#include <cuda/atomic>

#include "program.h"

const int BLOCKS = 5;

__device__ cuda::atomic<int, cuda::thread_scope_device> references(BLOCKS);

__global__ void square_and_sum(int *total, int *values)
{
    values[blockIdx.x] *= values[blockIdx.x];
    cuda::atomic_thread_fence(cuda::memory_order_release, cuda::thread_scope_device);
    if (references.fetch_sub(1, cuda::memory_order_relaxed) == 1) {
        cuda::atomic_thread_fence(cuda::memory_order_acquire, cuda::thread_scope_device);
        for (int i = 0; i < BLOCKS; i++)
            *total += values[i];
    }
}

int main()
{
    int *values = device_samples(BLOCKS), *total = device_zeros(1);
    square_and_sum<<<BLOCKS, 1>>>(total, values);
    print_device(total, 1);
    return 0;
}
