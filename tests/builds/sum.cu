// Launches the kernel, directly and from a graph. It is a program, or with -DLIBRARY a library.
#include "add_up.cuh"

#include <cstdio>

extern "C" int run()
{
    float *total, result = 0;
    cudaMalloc(&total, sizeof(float));
    cudaMemset(total, 0, sizeof(float));
    add_up<<<4, 32>>>(total);

    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
    add_up<<<4, 32, 0, cudaStreamPerThread>>>(total);
    cudaStreamEndCapture(cudaStreamPerThread, &graph);
    cudaGraphInstantiate(&executable, graph, 0);
    cudaGraphLaunch(executable, 0);

    cudaMemcpy(&result, total, sizeof(float), cudaMemcpyDeviceToHost);
    puts(result == 384 && cudaGetLastError() == cudaSuccess ? "ok" : "wrong");
    return 0;
}

#ifndef LIBRARY
int main()
{
    return run();
}
#endif
