// expect: invalid-pointer
// The host reads the result straight through the pointer that cudaMalloc gave.
#include "../case.h"

const int N = 128;

__global__ void add_indices(int *total)
{
    atomicAdd(total, threadIdx.x);
}

int main()
{
    int *total = device_zeros<int>(1);
    add_indices<<<1, N>>>(total);
    cudaDeviceSynchronize();
#ifdef FIXED
    int got = value_at(total);
#else
    int got = *total; // <- here
#endif
    return verdict(got == sum_below(N));
}
