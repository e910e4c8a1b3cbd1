// expect: api-error
// A launch asks for 64 KiB of dynamic shared memory, which a kernel must first be allowed.
#include "../case.h"

const int N = 16384, BYTES = N * sizeof(int);

__global__ void reverse(int *values)
{
    extern __shared__ int cells[];
    for (int i = threadIdx.x; i < N; i += blockDim.x)
        cells[i] = values[i];
    __syncthreads();
    for (int i = threadIdx.x; i < N; i += blockDim.x)
        values[i] = cells[N - 1 - i];
}

int main()
{
    int *values = device_sequence(N);
#ifdef FIXED
    cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, BYTES);
#endif
    reverse<<<1, 256, BYTES>>>(values); // <- here
    return verdict(holds(values, N, [](int i) { return N - 1 - i; }));
}
