// Scratch memory is allocated and freed in one stream, and used in another between two events.
#include "elementwise.h"

int main()
{
    int *values = device_samples(COUNT), *scratch;
    cudaStream_t owner = non_blocking_stream(), user = non_blocking_stream();
    cudaEvent_t allocated = new_event(), used = new_event();
    cudaMallocAsync(&scratch, BYTES, owner);
    cudaEventRecord(allocated, owner);
    cudaStreamWaitEvent(user, allocated);
    affine<<<BLOCKS, THREADS, 0, user>>>(scratch, values, 2, 1);
    add<<<BLOCKS, THREADS, 0, user>>>(values, values, scratch);
    cudaEventRecord(used, user);
    cudaStreamWaitEvent(owner, used);
    cudaFreeAsync(scratch, owner);
    cudaStreamSynchronize(owner);
    print_device(values, COUNT);
    return 0;
}
