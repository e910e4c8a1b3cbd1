// expect: out-of-bounds
// The grid is rounded up, and the spare threads of the last block are not turned away.
#include "../case.h"

const int N = 1000;

__global__ void add(const float *a, const float *b, float *sum, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
#ifdef FIXED
    if (i >= n)
        return;
#endif
    sum[i] = a[i] + b[i]; // <- here
}

int main()
{
    float *a = device_sequence<float>(N), *b = device_sequence<float>(N);
    float *sum = device_unwritten<float>(N);
    add<<<(N + 255) / 256, 256>>>(a, b, sum, N);
    return verdict(holds(sum, N, [](int i) { return 2 * i; }));
}
