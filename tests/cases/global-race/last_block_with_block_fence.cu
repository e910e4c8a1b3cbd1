// expect: global-race
// Partial results go to the last block behind a fence that reaches no further than their own.
#include "../case.h"

const int BLOCKS = 16;

__device__ unsigned tickets;
__global__ void sum_block_numbers(int *partial, int *total)
{
    if (threadIdx.x != 0)
        return;
    partial[blockIdx.x] = blockIdx.x; // <- here
#ifdef FIXED
    __threadfence();
#else
    __threadfence_block();
#endif
    if (atomicInc(&tickets, BLOCKS) != BLOCKS - 1)
        return;
    __threadfence();
    int sum = 0;
    for (int block = 0; block < BLOCKS; block++)
        sum += partial[block]; // <- here
    *total = sum;
}

int main()
{
    int *total = device_unwritten<int>(1);
    sum_block_numbers<<<BLOCKS, 32>>>(device_zeros<int>(BLOCKS), total);
    return verdict(value_at(total) == sum_below(BLOCKS));
}
