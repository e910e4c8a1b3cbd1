// A pageable upload and a cudaMemset may return early, so the host waits before it uses a stream.
#include "elementwise.h"

int main()
{
    int *host = fill_with_samples(pageable_zeros(COUNT), COUNT);
    int *values = device_zeros(COUNT), *sums = device_samples(COUNT);
    cudaStream_t stream = non_blocking_stream();
    cudaMemcpy(values, host, BYTES, cudaMemcpyHostToDevice);
    cudaStreamSynchronize(cudaStreamLegacy);
    affine<<<BLOCKS, THREADS, 0, stream>>>(values, values, 2, 1);
    cudaMemset(sums, 0, BYTES);
    cudaDeviceSynchronize();
    add<<<BLOCKS, THREADS, 0, stream>>>(sums, sums, values);
    cudaMemcpyAsync(host, sums, BYTES, cudaMemcpyDeviceToHost, stream);
    cudaStreamSynchronize(stream);
    print(host, COUNT);
    return 0;
}
