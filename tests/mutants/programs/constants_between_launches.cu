// Constant memory is replaced between launches, in a stream other than the one that reads it.
#include "elementwise.h"

const int TAPS = 4;

__constant__ int weights[TAPS];

__global__ void add_weights(int *values)
{
    values[blockIdx.x * THREADS + threadIdx.x] += weights[threadIdx.x % TAPS];
}

int main()
{
    int *values = device_samples(COUNT), *host = pinned_zeros(TAPS);
    cudaStream_t stream = non_blocking_stream();
    for (int round = 0; round < 2; round++) {
        fill_with_samples(host, TAPS, round * TAPS);
        cudaMemcpyToSymbol(weights, host, sizeof(weights));
        add_weights<<<BLOCKS, THREADS, 0, stream>>>(values);
        cudaStreamSynchronize(stream);
    }
    print_device(values, COUNT);
    return 0;
}
