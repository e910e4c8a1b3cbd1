// The host polls an event for an early result, and the stream for the final one.
#include "elementwise.h"

int main()
{
    int *work = device_samples(COUNT), *early = pinned_zeros(COUNT), *late = pinned_zeros(COUNT);
    cudaStream_t stream = non_blocking_stream();
    cudaEvent_t has_early = new_event();
    cudaMemcpyAsync(early, work, BYTES, cudaMemcpyDeviceToHost, stream);
    cudaEventRecord(has_early, stream);
    affine<<<BLOCKS, THREADS, 0, stream>>>(work, work, 2, 1);
    cudaMemcpyAsync(late, work, BYTES, cudaMemcpyDeviceToHost, stream);
    while (cudaEventQuery(has_early) == cudaErrorNotReady) {
    }
    print(early, COUNT);
    while (cudaStreamQuery(stream) == cudaErrorNotReady) {
    }
    print(late, COUNT);
    return 0;
}
