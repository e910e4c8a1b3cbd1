// A kernel writes its result to mapped memory and raises a flag there, which the host polls.
#include "program.h"

const int THREADS = 64;

__global__ void square(int *out, volatile int *is_done, const int *in)
{
    out[threadIdx.x] = in[threadIdx.x] * in[threadIdx.x];
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence_system();
        *is_done = 1;
    }
}

int main()
{
    int *in = device_samples(THREADS), *out = pinned_zeros(THREADS, cudaHostAllocMapped);
    int *is_done = pinned_zeros(1, cudaHostAllocMapped);
    square<<<1, THREADS>>>(out, is_done, in);
    while (!__atomic_load_n(is_done, __ATOMIC_ACQUIRE)) {
    }
    print(out, THREADS);
    cudaDeviceSynchronize();
    return 0;
}
