// expect: api-error
// says: it uses the default stream
// needs-cpu: only it follows the rules of a capture
// A launch in a capture forgets to name the stream.
#include "../case.h"

const int N = 64;

__global__ void fill(int *values)
{
    values[threadIdx.x] = threadIdx.x;
}

int main()
{
    int *values = device_unwritten<int>(N);
    cudaStream_t stream = new_stream();
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
#ifdef FIXED
    fill<<<1, N, 0, stream>>>(values);
#else
    fill<<<1, N>>>(values); // <- here
#endif
    cudaGraph_t graph;
    cudaStreamEndCapture(stream, &graph);

    cudaGraphExec_t executable = nullptr;
    cudaGraphInstantiate(&executable, graph);
    cudaGraphLaunch(executable, stream);
    return verdict(holds(values, N, [](int i) { return i; }));
}
