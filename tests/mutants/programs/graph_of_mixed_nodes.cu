// A graph of a copy, a fill, a kernel, a copy back and a host node, each naming those before it.
#include "elementwise.h"

void CUDART_CB prefix_sum(void *data)
{
    int *values = static_cast<int *>(data);
    for (int i = 1; i < COUNT; i++)
        values[i] += values[i - 1];
}

int main()
{
    int *in = fill_with_samples(pinned_zeros(COUNT), COUNT), *out = pinned_zeros(COUNT);
    int *values = device_zeros(COUNT), *sums = device_zeros(COUNT);
    void *arguments[] = {&sums, &sums, &values};
    cudaMemsetParams fill = {sums, 0, 1000, sizeof(int), COUNT, 1};
    cudaKernelNodeParams launch = {(void *)add, BLOCKS, THREADS, 0, arguments, nullptr};
    cudaHostNodeParams call = {prefix_sum, out};
    cudaGraph_t graph;
    cudaGraphNode_t inputs[2], kernel, download, host;
    cudaGraphCreate(&graph, 0);
    cudaGraphAddMemcpyNode1D(&inputs[0], graph, nullptr, 0, values, in, BYTES, cudaMemcpyDefault);
    cudaGraphAddMemsetNode(&inputs[1], graph, nullptr, 0, &fill);
    cudaGraphAddKernelNode(&kernel, graph, inputs, 2, &launch);
    cudaGraphAddMemcpyNode1D(&download, graph, &kernel, 1, out, sums, BYTES, cudaMemcpyDefault);
    cudaGraphAddHostNode(&host, graph, &download, 1, &call);
    cudaGraphExec_t executable;
    cudaGraphInstantiate(&executable, graph);
    cudaStream_t stream = non_blocking_stream();
    cudaGraphLaunch(executable, stream);
    cudaStreamSynchronize(stream);
    print(out, COUNT);
    return 0;
}
