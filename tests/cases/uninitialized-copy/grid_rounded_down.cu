// expect: uninitialized-copy
// The number of blocks is rounded down, so the grid covers 768 of 1000 elements.
#include "../case.h"

const int N = 1000, BLOCK = 256;

__global__ void squares(int *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = i * i;
}

int main()
{
    int *out = device_unwritten<int>(N);
#ifdef FIXED
    squares<<<(N + BLOCK - 1) / BLOCK, BLOCK>>>(out, N);
#else
    squares<<<N / BLOCK, BLOCK>>>(out, N); // <- here
#endif
    std::vector<int> got(N);
    cudaMemcpy(got.data(), out, N * sizeof(int), cudaMemcpyDeviceToHost); // <- here
    return verdict(got == tabulate(N, [](int i) { return i * i; }));
}
