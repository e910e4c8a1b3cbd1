// expect: stream-race
// Managed memory needs no copy, and the wait that the copy used to bring is forgotten.
#include "../case.h"

const int N = 256;

__global__ void square(int *values)
{
    values[threadIdx.x] *= values[threadIdx.x]; // <- here
}

int main()
{
    int *values;
    cudaMallocManaged(&values, N * sizeof(int));
    for (int i = 0; i < N; i++)
        values[i] = i;
    square<<<1, N>>>(values); // <- here
#ifdef FIXED
    cudaDeviceSynchronize();
#endif
    int last = values[N - 1]; // <- here
    return verdict(last == (N - 1) * (N - 1));
}
