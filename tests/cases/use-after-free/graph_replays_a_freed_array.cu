// expect: use-after-free
// A graph keeps the pointer that its node was given, also after the array has been replaced.
#include "../case.h"

const int N = 64;

__global__ void count(int *counts)
{
    counts[threadIdx.x]++; // <- here
}

int main()
{
    int *counts = device_zeros<int>(N);
    void *arguments[] = {&counts};
    cudaKernelNodeParams launch = {(void *)count, 1, N, 0, arguments};
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t executable;
    cudaGraphCreate(&graph, 0);
    cudaGraphAddKernelNode(&node, graph, nullptr, 0, &launch);
    cudaGraphInstantiate(&executable, graph);
    cudaGraphLaunch(executable, 0);

    cudaFree(counts);
    counts = device_zeros<int>(N);
#ifdef FIXED
    cudaGraphExecKernelNodeSetParams(executable, node, &launch);
#endif
    cudaGraphLaunch(executable, 0);
    return verdict(holds(counts, N, [](int) { return 1; }));
}
