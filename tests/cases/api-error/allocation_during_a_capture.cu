// expect: api-error
// says: cudaMalloc spoils a stream capture
// needs-cpu: only it follows the rules of a capture
// An allocation spoils the capture, and so the launch after it and the graph's are refused.
#include "../case.h"

const int N = 64;

__global__ void fill(int *values)
{
    values[threadIdx.x] = threadIdx.x;
}

int main()
{
    int *values = device_zeros<int>(N);
    cudaStream_t stream = new_stream();
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
#ifndef FIXED
    int *scratch;
    cudaMalloc(&scratch, N * sizeof(int)); // <- here
#endif
    fill<<<1, N, 0, stream>>>(values);
    cudaGraph_t graph;
    cudaStreamEndCapture(stream, &graph);

    cudaGraphExec_t executable = nullptr;
    cudaGraphInstantiate(&executable, graph);
    cudaGraphLaunch(executable, stream);
    return verdict(holds(values, N, [](int i) { return i; }));
}
