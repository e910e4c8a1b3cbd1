// A kernel is timed between two events, and the wait for the second also covers its result.
#include "elementwise.h"

int main()
{
    int *in = device_samples(COUNT), *out = managed_zeros(COUNT);
    cudaEvent_t start = new_event(cudaEventDefault), stop = new_event(cudaEventDefault);
    float milliseconds = 0;
    cudaEventRecord(start);
    affine<<<BLOCKS, THREADS>>>(out, in, 2, 1);
    cudaEventRecord(stop);
    cudaEventSynchronize(stop);
    cudaEventElapsedTime(&milliseconds, start, stop);
    print(out, COUNT);
    fprintf(stderr, "%f ms\n", milliseconds);
    return 0;
}
