// Each stream moves and transforms its own chunk of one array, and the host waits for them all.
#include "elementwise.h"

const int CHUNKS = 3;

int main()
{
    int *host = fill_with_samples(pinned_zeros(CHUNKS * COUNT), CHUNKS * COUNT);
    int *device = device_zeros(CHUNKS * COUNT);
    for (int start = 0; start < CHUNKS * COUNT; start += COUNT) {
        cudaStream_t stream;
        cudaStreamCreate(&stream);
        cudaMemcpyAsync(device + start, host + start, BYTES, cudaMemcpyHostToDevice, stream);
        affine<<<BLOCKS, THREADS, 0, stream>>>(device + start, device + start, 2, start);
        cudaMemcpyAsync(host + start, device + start, BYTES, cudaMemcpyDeviceToHost, stream);
    }
    cudaDeviceSynchronize();
    print(host, CHUNKS * COUNT);
    return 0;
}
