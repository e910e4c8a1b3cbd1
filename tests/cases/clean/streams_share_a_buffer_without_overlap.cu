// expect: clean
// Streams work on chunks of the same arrays, which end in mid-page, and then on alternate elements.
#include "../case.h"

const int STREAMS = 4, CHUNK = 250, N = STREAMS * CHUNK, CHUNK_BYTES = CHUNK * sizeof(int);

__global__ void scale(int *values, int stride, const int *factor)
{
    values[threadIdx.x * stride] *= *factor;
}

int main()
{
    int *values = device_unwritten<int>(N), *factor = to_device(std::vector<int>{3}), *pinned;
    cudaMallocHost(&pinned, N * sizeof(int));
    auto streams = tabulate(STREAMS, [](int) { return new_stream(cudaStreamNonBlocking); });

    for (int s = 0; s < STREAMS; s++) {
        int *here = pinned + s * CHUNK, *there = values + s * CHUNK;
        for (int i = 0; i < CHUNK; i++)
            here[i] = s * CHUNK + i;
        cudaMemcpyAsync(there, here, CHUNK_BYTES, cudaMemcpyHostToDevice, streams[s]);
        scale<<<1, CHUNK, 0, streams[s]>>>(there, 1, factor);
        cudaMemcpyAsync(here, there, CHUNK_BYTES, cudaMemcpyDeviceToHost, streams[s]);
    }
    bool is_right = true;
    for (int s = 0; s < STREAMS; s++) {
        cudaStreamSynchronize(streams[s]);
        for (int i = s * CHUNK; i < (s + 1) * CHUNK; i++)
            is_right &= pinned[i] == 3 * i;
    }

    for (int s = 0; s < STREAMS; s++)
        scale<<<1, CHUNK, 0, streams[s]>>>(values + s, STREAMS, factor);
    cudaDeviceSynchronize();
    return verdict(is_right && holds(values, N, [](int i) { return 9 * i; }));
}
