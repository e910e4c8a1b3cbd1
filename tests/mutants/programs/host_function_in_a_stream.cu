// A host function takes its turn at pinned memory between a download and an upload.
#include "elementwise.h"

void CUDART_CB prefix_sum(void *data)
{
    int *values = static_cast<int *>(data);
    for (int i = 1; i < COUNT; i++)
        values[i] += values[i - 1];
}

int main()
{
    int *values = device_samples(COUNT), *host = pinned_zeros(COUNT);
    cudaStream_t stream = non_blocking_stream();
    cudaMemcpyAsync(host, values, BYTES, cudaMemcpyDeviceToHost, stream);
    cudaLaunchHostFunc(stream, prefix_sum, host);
    cudaMemcpyAsync(values, host, BYTES, cudaMemcpyHostToDevice, stream);
    affine<<<BLOCKS, THREADS, 0, stream>>>(values, values, 2, 1);
    cudaStreamSynchronize(stream);
    print_device(values, COUNT);
    return 0;
}
