// Batches go up, through a kernel and down in one stream, for which the host waits each time.
#include "elementwise.h"

int main()
{
    int *in = pinned_zeros(COUNT), *out = pinned_zeros(COUNT), *work = device_zeros(COUNT);
    cudaStream_t stream = non_blocking_stream();
    for (int batch = 0; batch < 2; batch++) {
        fill_with_samples(in, COUNT, batch * COUNT);
        cudaMemcpyAsync(work, in, BYTES, cudaMemcpyHostToDevice, stream);
        affine<<<BLOCKS, THREADS, 0, stream>>>(work, work, 2, 1);
        cudaMemcpyAsync(out, work, BYTES, cudaMemcpyDeviceToHost, stream);
        cudaStreamSynchronize(stream);
        print(out, COUNT);
    }
    return 0;
}
