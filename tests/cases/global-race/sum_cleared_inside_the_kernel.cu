// expect: global-race
// One thread clears the total behind a __syncthreads, while other blocks already add to it.
#include "../case.h"

const int N = 2048;

__global__ void add_up(const int *values, int *total)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
#ifndef FIXED
    if (i == 0)
        *total = 0; // <- here
    __syncthreads();
#endif
    atomicAdd(total, values[i]); // <- here
}

int main()
{
    int *total = device_zeros<int>(1);
    add_up<<<N / 256, 256>>>(device_sequence(N), total);
    return verdict(value_at(total) == sum_below(N));
}
