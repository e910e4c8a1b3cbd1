// Work forks into a second stream and joins again, through events.
#include "elementwise.h"

int main()
{
    int *in = device_samples(COUNT), *left = device_zeros(COUNT), *right = device_zeros(COUNT);
    cudaStream_t trunk = non_blocking_stream(), branch = non_blocking_stream();
    cudaEvent_t forked = new_event(), joined = new_event();
    affine<<<BLOCKS, THREADS, 0, trunk>>>(in, in, 2, 1);
    cudaEventRecord(forked, trunk);
    cudaStreamWaitEvent(branch, forked);
    affine<<<BLOCKS, THREADS, 0, branch>>>(right, in, 5, 0);
    cudaEventRecord(joined, branch);
    affine<<<BLOCKS, THREADS, 0, trunk>>>(left, in, 3, 0);
    cudaStreamWaitEvent(trunk, joined);
    add<<<BLOCKS, THREADS, 0, trunk>>>(in, left, right);
    cudaStreamSynchronize(trunk);
    print_device(in, COUNT);
    return 0;
}
