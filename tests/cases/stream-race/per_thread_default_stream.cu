// expect: stream-race
// nvcc: --default-stream per-thread
// Built like this, the default stream no longer holds back the others.
#include "../case.h"

const int N = 256;

__global__ void add_index(int *values)
{
    values[threadIdx.x] += threadIdx.x; // <- here
}

int main()
{
    int *values = device_sequence(N);
    cudaStream_t stream = new_stream();
#ifdef FIXED
    cudaMemsetAsync(values, 0, N * sizeof(int), cudaStreamLegacy);
#else
    cudaMemsetAsync(values, 0, N * sizeof(int)); // <- here
#endif
    add_index<<<1, N, 0, stream>>>(values); // <- here
    cudaStreamSynchronize(stream);
    return verdict(holds(values, N, [](int i) { return i; }));
}
