// A kernel is launched ahead of its input, and waits for the host to raise a flag in mapped memory.
#include <cuda/atomic>

#include "program.h"

const int THREADS = 64;

__global__ void square(int *out, int *flag, int *in)
{
    cuda::atomic_ref<int, cuda::thread_scope_system> has_input(*flag);
    if (threadIdx.x == 0) {
        while (!has_input.load(cuda::memory_order_acquire)) {
        }
    }
    __syncthreads();
    out[threadIdx.x] = in[threadIdx.x] * in[threadIdx.x];
}

int main()
{
    int *out = device_zeros(THREADS), *in = pinned_zeros(THREADS, cudaHostAllocMapped);
    int *flag = pinned_zeros(1, cudaHostAllocMapped);
    square<<<1, THREADS>>>(out, flag, in);
    fill_with_samples(in, THREADS);
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
    print_device(out, THREADS);
    return 0;
}
