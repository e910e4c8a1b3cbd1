// A graph is captured from two streams, with an event for its cross edge, and launched twice.
#include "elementwise.h"

int main()
{
    int *left = device_samples(COUNT), *right = device_samples(COUNT);
    cudaStream_t trunk = non_blocking_stream(), branch = non_blocking_stream();
    cudaEvent_t forked = new_event(), has_left = new_event(), joined = new_event();
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    cudaStreamBeginCapture(trunk, cudaStreamCaptureModeRelaxed);
    cudaEventRecord(forked, trunk);
    cudaStreamWaitEvent(branch, forked);
    affine<<<BLOCKS, THREADS, 0, trunk>>>(left, left, 2, 1);
    cudaEventRecord(has_left, trunk);
    affine<<<BLOCKS, THREADS, 0, branch>>>(right, right, 3, 2);
    cudaStreamWaitEvent(branch, has_left);
    add<<<BLOCKS, THREADS, 0, branch>>>(right, right, left);
    cudaEventRecord(joined, branch);
    cudaStreamWaitEvent(trunk, joined);
    cudaStreamEndCapture(trunk, &graph);
    cudaGraphInstantiate(&executable, graph);
    for (int round = 0; round < 2; round++)
        cudaGraphLaunch(executable, trunk);
    cudaStreamSynchronize(trunk);
    print_device(right, COUNT);
    return 0;
}
