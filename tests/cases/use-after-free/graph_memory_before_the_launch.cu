// expect: use-after-free
// says: before its graph has allocated it
// needs-cpu: only it follows the memory that a graph allocates
// Memory that is allocated in a capture exists only once the graph has been launched.
#include "../case.h"

const int N = 64;

__global__ void fill(int *values)
{
    values[threadIdx.x] = threadIdx.x; // <- here
}

int main()
{
    int *values;
    cudaStream_t stream = new_stream();
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    cudaMallocAsync(&values, N * sizeof(int), stream);
    cudaGraph_t graph;
    cudaStreamEndCapture(stream, &graph);
    cudaGraphExec_t executable;
    cudaGraphInstantiate(&executable, graph);

#ifdef FIXED
    cudaGraphLaunch(executable, stream);
#endif
    fill<<<1, N, 0, stream>>>(values);
    return verdict(holds(values, N, [](int i) { return i; }));
}
