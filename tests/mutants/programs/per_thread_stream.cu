// The per-thread stream follows the legacy stream by itself, but another stream only by an event.
#include "elementwise.h"

int main()
{
    int *values = device_samples(COUNT), *out = pinned_zeros(COUNT);
    cudaStream_t other;
    cudaStreamCreate(&other);
    cudaEvent_t done = new_event();
    affine<<<BLOCKS, THREADS, 0, other>>>(values, values, 2, 1);
    cudaEventRecord(done, other);
    cudaStreamWaitEvent(cudaStreamPerThread, done);
    affine<<<BLOCKS, THREADS, 0, cudaStreamPerThread>>>(values, values, 3, 2);
    affine<<<BLOCKS, THREADS>>>(values, values, 5, 3);
    cudaMemcpyAsync(out, values, BYTES, cudaMemcpyDeviceToHost, cudaStreamPerThread);
    cudaStreamSynchronize(cudaStreamPerThread);
    print(out, COUNT);
    return 0;
}
