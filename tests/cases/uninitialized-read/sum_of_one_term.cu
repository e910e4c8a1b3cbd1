// expect: uninitialized-read
// Adding a value to zero is a computation, and no mere copy.
#include "../case.h"

__global__ void add_up(const int *terms, int *sums)
{
    int sum = 0;
    sum += terms[threadIdx.x]; // <- here
    sums[threadIdx.x] = sum;
}

int main()
{
#ifdef FIXED
    int *terms = device_zeros<int>(32);
#else
    int *terms = device_unwritten<int>(32);
#endif
    int *sums = device_zeros<int>(32);
    add_up<<<1, 32>>>(terms, sums);
    return verdict(value_at(sums) == 0);
}
