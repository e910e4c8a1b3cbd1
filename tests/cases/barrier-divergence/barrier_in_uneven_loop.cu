// expect: barrier-divergence
// Threads that run out of elements leave the loop and its barriers while others go round again.
#include "../case.h"

const int BLOCK = 128, N = 2 * BLOCK + 64;

__global__ void swap_pairs(int *values, int n, int *done)
{
    __shared__ int tile[BLOCK];
    int t = threadIdx.x;
#ifdef FIXED
    int end = (n + BLOCK - 1) / BLOCK * BLOCK;
#else
    int end = n;
#endif
    for (int i = t; i < end; i += BLOCK) {
        tile[t] = i < n ? values[i] : 0;
        __syncthreads(); // <- here
        if (i < n)
            values[i] = tile[t ^ 1];
        __syncthreads();
    }
    __syncthreads(); // <- here
    if (t == 0)
        *done = 1;
}

int main()
{
    int *values = device_sequence(N), *done = device_zeros<int>(1);
    swap_pairs<<<1, BLOCK>>>(values, N, done);
    return verdict(value_at(done) && holds(values, N, [](int i) { return i ^ 1; }));
}
