// expect: stream-race
// cudaMemcpy waits for ordinary streams, but not for one that was created non-blocking.
#include "../case.h"

const int N = 256;

__global__ void negate(int *values)
{
    values[threadIdx.x] = -values[threadIdx.x]; // <- here
}

int main()
{
    int *values = device_sequence(N);
#ifdef FIXED
    cudaStream_t stream = new_stream(cudaStreamDefault);
#else
    cudaStream_t stream = new_stream(cudaStreamNonBlocking);
#endif
    negate<<<1, N, 0, stream>>>(values); // <- here
    std::vector<int> got(N);
    cudaMemcpy(got.data(), values, N * sizeof(int), cudaMemcpyDeviceToHost); // <- here
    return verdict(got == tabulate(N, [](int i) { return -i; }));
}
