// Hillis and Steele's prefix sum, in place in dynamic shared memory.
#include "program.h"

const int THREADS = 96;

__global__ void scan(int *values)
{
    extern __shared__ int sums[];
    int t = threadIdx.x;
    sums[t] = values[t];
    for (int distance = 1; distance < THREADS; distance *= 2) {
        __syncthreads();
        int before = t >= distance ? sums[t - distance] : 0;
        __syncthreads();
        sums[t] += before;
    }
    values[t] = sums[t];
}

int main()
{
    int *values = device_samples(THREADS);
    scan<<<1, THREADS, THREADS * sizeof(int)>>>(values);
    print_device(values, THREADS);
    return 0;
}
