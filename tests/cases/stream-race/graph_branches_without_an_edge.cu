// expect: stream-race
// says: add an edge between them
// A capture forks into two streams, and the kernel in one reads what that in the other writes.
#include "../case.h"

const int N = 256;

__global__ void fill(int *values)
{
    values[threadIdx.x] = threadIdx.x; // <- here
}

__global__ void add(const int *values, int *sums)
{
    sums[threadIdx.x] += values[threadIdx.x]; // <- here
}

int main()
{
    int *values = device_zeros<int>(N), *sums = device_zeros<int>(N), *result;
    cudaMallocHost(&result, N * sizeof(int));
    cudaStream_t main = new_stream(), side = new_stream();
    cudaEvent_t forked, filled;
    cudaEventCreate(&forked);
    cudaEventCreate(&filled);

    cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal);
    cudaMemsetAsync(values, 0, N * sizeof(int), main);
    cudaEventRecord(forked, main);
    cudaStreamWaitEvent(side, forked);
    fill<<<1, N, 0, side>>>(values);
    cudaEventRecord(filled, side);
#ifdef FIXED
    cudaStreamWaitEvent(main, filled);
#endif
    add<<<1, N, 0, main>>>(values, sums);
    cudaStreamWaitEvent(main, filled);
    cudaMemcpyAsync(result, sums, N * sizeof(int), cudaMemcpyDeviceToHost, main);
    cudaGraph_t graph;
    cudaStreamEndCapture(main, &graph);

    cudaGraphExec_t executable;
    cudaGraphInstantiate(&executable, graph);
    cudaGraphDestroy(graph);
    for (int round = 0; round < 3; round++)
        cudaGraphLaunch(executable, main);
    cudaStreamSynchronize(main);
    return verdict(result[N - 1] == 3 * (N - 1));
}
