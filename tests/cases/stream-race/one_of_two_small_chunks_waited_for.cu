// expect: stream-race
// needs-cpu: part of a page
// Both chunks lie on one page, and the host rightly reads the first before it reads the second.
#include "../case.h"

const int CHUNK = 64, CHUNK_BYTES = CHUNK * sizeof(int);

__global__ void count_from(int first, int *chunk)
{
    chunk[threadIdx.x] = first + threadIdx.x;
}

int main()
{
    int *device = device_unwritten<int>(2 * CHUNK), *pinned;
    cudaMallocHost(&pinned, 2 * CHUNK_BYTES);
    cudaStream_t streams[] = {new_stream(), new_stream()};
    for (int k = 0; k < 2; k++) {
        count_from<<<1, CHUNK, 0, streams[k]>>>(k * CHUNK, device + k * CHUNK);
        cudaMemcpyAsync(pinned + k * CHUNK, device + k * CHUNK, CHUNK_BYTES, cudaMemcpyDefault,
                        streams[k]);
    }

    int sum = 0;
    for (int k = 0; k < 2; k++) {
#ifdef FIXED
        cudaStreamSynchronize(streams[k]);
#else
        cudaStreamSynchronize(streams[0]);
#endif
        for (int i = 0; i < CHUNK; i++)
            sum += pinned[k * CHUNK + i]; // <- here
    }
    return verdict(sum == sum_below(2 * CHUNK));
}
