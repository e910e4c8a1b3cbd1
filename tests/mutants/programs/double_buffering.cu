// One stream uploads the next batch while another adds up the last, with two buffers on each side.
#include "elementwise.h"

const int BATCHES = 5;

int main()
{
    int *staging[] = {pinned_zeros(COUNT), pinned_zeros(COUNT)};
    int *buffers[] = {device_zeros(COUNT), device_zeros(COUNT)}, *sums = device_zeros(COUNT);
    cudaStream_t copies = non_blocking_stream(), kernels = non_blocking_stream();
    cudaEvent_t uploaded[] = {new_event(), new_event()}, consumed[] = {new_event(), new_event()};
    for (int batch = 0; batch < BATCHES; batch++) {
        int slot = batch % 2;
        cudaEventSynchronize(uploaded[slot]);
        fill_with_samples(staging[slot], COUNT, batch * COUNT);
        cudaStreamWaitEvent(copies, consumed[slot]);
        cudaMemcpyAsync(buffers[slot], staging[slot], BYTES, cudaMemcpyHostToDevice, copies);
        cudaEventRecord(uploaded[slot], copies);
        cudaStreamWaitEvent(kernels, uploaded[slot]);
        add<<<BLOCKS, THREADS, 0, kernels>>>(sums, sums, buffers[slot]);
        cudaEventRecord(consumed[slot], kernels);
    }
    cudaStreamSynchronize(kernels);
    print_device(sums, COUNT);
    return 0;
}
