// expect: use-after-free
// Scratch memory is given back in a stream that does not wait for the kernel that uses it.
#include "../case.h"

const int N = 256;

__global__ void reverse(int *values, int *scratch)
{
    scratch[threadIdx.x] = values[threadIdx.x]; // <- here
    __syncthreads();
    values[threadIdx.x] = scratch[N - 1 - threadIdx.x]; // <- here
}

int main()
{
    int *values = device_sequence(N), *scratch;
    cudaStream_t work = new_stream(), cleanup = new_stream();
    cudaEvent_t finished;
    cudaEventCreate(&finished);

    cudaMallocAsync(&scratch, N * sizeof(int), work);
    reverse<<<1, N, 0, work>>>(values, scratch);
    cudaEventRecord(finished, work);
#ifdef FIXED
    cudaStreamWaitEvent(cleanup, finished);
#endif
    cudaFreeAsync(scratch, cleanup); // <- here
    return verdict(holds(values, N, [](int i) { return N - 1 - i; }));
}
