// expect: shared-race
// says: nothing but volatile
// needs-cpu: it takes a replay to show that the result can change
// The last steps of a reduction lean on volatile and on the lanes moving in lockstep.
#include "../case.h"

const int BLOCK = 64;

__device__ void reduce_in_warp(volatile int *sums, int lane)
{
    for (int half = 32; half > 0; half /= 2) {
#ifdef FIXED
        int sum = sums[lane] + sums[lane + half];
        __syncwarp();
        sums[lane] = sum;
        __syncwarp();
#else
        sums[lane] += sums[lane + half]; // <- here
#endif
    }
}

__global__ void add_up(const int *values, int *total)
{
    __shared__ int sums[BLOCK];
    int t = threadIdx.x;
    sums[t] = values[t];
    __syncthreads();
    if (t < 32)
        reduce_in_warp(sums, t);
    if (t == 0)
        *total = sums[0];
}

int main()
{
    int *total = device_unwritten<int>(1);
    add_up<<<1, BLOCK>>>(device_sequence(BLOCK), total);
    return verdict(value_at(total) == sum_below(BLOCK));
}
