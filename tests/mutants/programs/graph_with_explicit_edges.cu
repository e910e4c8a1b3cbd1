// A diamond of kernel nodes, whose edges are added one by one.
#include "elementwise.h"

template <class... Arguments>
cudaGraphNode_t add_kernel(cudaGraph_t graph, void (*kernel)(Arguments...), Arguments... values)
{
    void *arguments[] = {&values...};
    cudaKernelNodeParams launch = {(void *)kernel, BLOCKS, THREADS, 0, arguments, nullptr};
    cudaGraphNode_t node;
    cudaGraphAddKernelNode(&node, graph, nullptr, 0, &launch);
    return node;
}

int main()
{
    int *values = device_samples(COUNT), *a = device_zeros(COUNT), *b = device_zeros(COUNT);
    const int *read_values = values, *read_a = a, *read_b = b;
    cudaGraph_t graph;
    cudaGraphCreate(&graph, 0);
    cudaGraphNode_t top = add_kernel(graph, affine, values, read_values, 2, 1);
    cudaGraphNode_t left = add_kernel(graph, affine, a, read_values, 3, 0);
    cudaGraphNode_t right = add_kernel(graph, affine, b, read_values, 5, 0);
    cudaGraphNode_t bottom = add_kernel(graph, add, values, read_a, read_b);
    cudaGraphAddDependencies(graph, &top, &left, nullptr, 1);
    cudaGraphAddDependencies(graph, &top, &right, nullptr, 1);
    cudaGraphAddDependencies(graph, &left, &bottom, nullptr, 1);
    cudaGraphAddDependencies(graph, &right, &bottom, nullptr, 1);
    cudaGraphExec_t executable;
    cudaGraphInstantiate(&executable, graph);
    cudaGraphLaunch(executable, cudaStreamLegacy);
    print_device(values, COUNT);
    return 0;
}
