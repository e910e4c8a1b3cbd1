// expect: uninitialized-read
// needs-cpu: unwritten values
// Shared memory is taken to start at zero.
#include "../case.h"

const int N = 1024, BINS = 32;

__global__ void histogram(const int *values, int *totals)
{
    __shared__ int bins[BINS];
    int t = threadIdx.x;
#ifdef FIXED
    if (t < BINS)
        bins[t] = 0;
    __syncthreads();
#endif
    atomicAdd(&bins[values[blockIdx.x * blockDim.x + t] % BINS], 1); // <- here
    __syncthreads();
    if (t < BINS)
        atomicAdd(&totals[t], bins[t]); // <- here
}

int main()
{
    int *totals = device_zeros<int>(BINS);
    histogram<<<N / 256, 256>>>(device_sequence(N), totals);
    return verdict(holds(totals, BINS, [](int) { return N / BINS; }));
}
