// Two host threads work in their per-thread streams after an event, and wait before they end.
#include <thread>

#include "elementwise.h"

void work(int *out, const int *in, int factor, cudaEvent_t has_input)
{
    cudaStreamWaitEvent(cudaStreamPerThread, has_input);
    affine<<<BLOCKS, THREADS, 0, cudaStreamPerThread>>>(out, in, factor, 0);
    cudaStreamSynchronize(cudaStreamPerThread);
}

int main()
{
    int *in = device_samples(COUNT), *left = device_zeros(COUNT), *right = device_zeros(COUNT);
    cudaStream_t stream = non_blocking_stream();
    cudaEvent_t has_input = new_event();
    affine<<<BLOCKS, THREADS, 0, stream>>>(in, in, 2, 1);
    cudaEventRecord(has_input, stream);
    std::thread first(work, left, in, 3, has_input), second(work, right, in, 5, has_input);
    first.join();
    second.join();
    add<<<BLOCKS, THREADS, 0, stream>>>(in, left, right);
    cudaStreamSynchronize(stream);
    print_device(in, COUNT);
    return 0;
}
