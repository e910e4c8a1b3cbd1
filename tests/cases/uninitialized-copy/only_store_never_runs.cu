// expect: uninitialized-copy
// The guard is the wrong way round, so no thread reaches the store.
#include "../case.h"

const int N = 256;

__global__ void squares(int *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
#ifdef FIXED
    if (i >= n)
        return;
#else
    if (i < n)
        return;
#endif
    out[i] = i * i; // <- here
}

int main()
{
    int *out = device_unwritten<int>(N);
    squares<<<N / 64, 64>>>(out, N);
    std::vector<int> got(N);
    cudaMemcpy(got.data(), out, N * sizeof(int), cudaMemcpyDeviceToHost); // <- here
    return verdict(got == tabulate(N, [](int i) { return i * i; }));
}
