// expect: api-error
// ceil() comes after an integer division, so a small input gets no block at all.
#include <cmath>

#include "../case.h"

const int N = 100, BLOCK = 256;

__global__ void increment(int *values, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        values[i]++;
}

int main()
{
    int *values = device_sequence(N);
#ifdef FIXED
    int blocks = std::ceil((double)N / BLOCK);
#else
    int blocks = std::ceil(N / BLOCK);
#endif
    increment<<<blocks, BLOCK>>>(values, N); // <- here
    return verdict(holds(values, N, [](int i) { return i + 1; }));
}
