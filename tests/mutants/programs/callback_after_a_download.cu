// A stream callback rewrites a downloaded result, which the host prints once the stream is done.
#include "elementwise.h"

void CUDART_CB negate(cudaStream_t, cudaError_t, void *data)
{
    int *values = static_cast<int *>(data);
    for (int i = 0; i < COUNT; i++)
        values[i] = -values[i];
}

int main()
{
    int *values = device_samples(COUNT), *host = pinned_zeros(COUNT);
    cudaStream_t stream = non_blocking_stream();
    affine<<<BLOCKS, THREADS, 0, stream>>>(values, values, 2, 1);
    cudaMemcpyAsync(host, values, BYTES, cudaMemcpyDeviceToHost, stream);
    cudaStreamAddCallback(stream, negate, host, 0);
    cudaStreamSynchronize(stream);
    print(host, COUNT);
    return 0;
}
