// expect: misaligned-access
// Dynamic shared memory is cut into an odd number of ints, followed by doubles.
#include "../case.h"

const int N = 33;

__global__ void weigh(double *out)
{
    extern __shared__ double pool[];
#ifdef FIXED
    double *weights = pool;
    int *counts = (int *)(weights + N);
#else
    int *counts = (int *)pool;
    double *weights = (double *)(counts + N);
#endif
    int t = threadIdx.x;
    counts[t] = t;
    weights[t] = 0.5; // <- here
    __syncthreads();
    out[t] = counts[t] * weights[N - 1 - t]; // <- here
}

int main()
{
    double *out = device_unwritten<double>(N);
    weigh<<<1, N, N *(sizeof(int) + sizeof(double))>>>(out);
    return verdict(holds(out, N, [](int i) { return 0.5 * i; }));
}
