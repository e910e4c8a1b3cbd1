// expect: out-of-bounds
// nvcc: -cudart shared
// A table in constant memory is read one past its end, in a launch through cudaLaunchKernelEx.
#include "../case.h"

const int N = 8;

__constant__ int weights[N];
__device__ int total;

__global__ void add_up(int count)
{
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        atomicAdd(&total, weights[i]); // <- here
}

int main()
{
    cudaMemcpyToSymbol(weights, tabulate(N, [](int i) { return i; }).data(), sizeof weights);
    cudaLaunchConfig_t config = {.gridDim = 1, .blockDim = 4};
#ifdef FIXED
    cudaLaunchKernelEx(&config, add_up, N);
#else
    cudaLaunchKernelEx(&config, add_up, N + 1);
#endif
    int sum;
    cudaMemcpyFromSymbol(&sum, total, sizeof sum);
    return verdict(sum == sum_below(N));
}
