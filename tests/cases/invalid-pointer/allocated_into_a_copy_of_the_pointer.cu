// expect: invalid-pointer
// A function allocates into its own parameter, so the caller's pointer stays null. That the fill
// refuses it too is the same mistake.
#include "../case.h"

const int N = 128;

#ifdef FIXED
void allocate(int *&array)
#else
void allocate(int *array)
#endif
{
    cudaMalloc(&array, N * sizeof(int));
}

__global__ void reverse(int *values, int *scratch)
{
    scratch[threadIdx.x] = values[threadIdx.x]; // <- here
    __syncthreads();
    values[threadIdx.x] = scratch[N - 1 - threadIdx.x]; // <- here
}

int main()
{
    int *values = device_sequence(N), *scratch = nullptr;
    allocate(scratch);
    cudaMemset(scratch, 0, N * sizeof(int));
    reverse<<<1, N>>>(values, scratch);
    return verdict(holds(values, N, [](int i) { return N - 1 - i; }));
}
