// One stream clears a histogram, to which kernels in two streams then add atomically.
#include "elementwise.h"

const int BINS = 8;

__global__ void count_keys(int *histogram, const int *values)
{
    atomicAdd(&histogram[values[blockIdx.x * THREADS + threadIdx.x] % BINS], 1);
}

int main()
{
    int *values = device_samples(2 * COUNT), *histogram = device_samples(BINS);
    cudaStream_t first = non_blocking_stream(), second = non_blocking_stream();
    cudaEvent_t cleared = new_event();
    cudaMemsetAsync(histogram, 0, BINS * sizeof(int), first);
    cudaEventRecord(cleared, first);
    count_keys<<<BLOCKS, THREADS, 0, first>>>(histogram, values);
    cudaStreamWaitEvent(second, cleared);
    count_keys<<<BLOCKS, THREADS, 0, second>>>(histogram, values + COUNT);
    cudaStreamSynchronize(first);
    cudaStreamSynchronize(second);
    print_device(histogram, BINS);
    return 0;
}
