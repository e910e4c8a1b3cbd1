// A reduction whose last warp finishes alone in volatile shared memory, with __syncwarp.
#include "program.h"

const int THREADS = 64;

__global__ void sum(int *total, const int *values)
{
    __shared__ volatile int tile[THREADS];
    int t = threadIdx.x;
    tile[t] = values[t];
    __syncthreads();
    if (t >= 32)
        return;
    for (int half = 32; half > 0; half /= 2) {
        if (t < half)
            tile[t] = tile[t] + tile[t + half];
        __syncwarp();
    }
    if (t == 0)
        *total = tile[0];
}

int main()
{
    int *values = device_samples(THREADS), *total = device_zeros(1);
    sum<<<1, THREADS>>>(total, values);
    print_device(total, 1);
    return 0;
}
