// expect: global-race
// Threads count into the same bins with a plain increment.
#include "../case.h"

const int N = 4096, BINS = 16;

__global__ void histogram(const int *values, int *bins)
{
    int bin = values[blockIdx.x * blockDim.x + threadIdx.x] % BINS;
#ifdef FIXED
    atomicAdd(&bins[bin], 1);
#else
    bins[bin]++; // <- here
#endif
}

int main()
{
    int *bins = device_zeros<int>(BINS);
    histogram<<<N / 256, 256>>>(device_sequence(N), bins);
    return verdict(holds(bins, BINS, [](int) { return N / BINS; }));
}
