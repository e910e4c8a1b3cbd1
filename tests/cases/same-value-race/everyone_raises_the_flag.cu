// expect: same-value-race
// Every thread that finds a match stores the same 1.
#include "../case.h"

const int N = 1024;

__global__ void any_multiple(const int *values, int factor, int *found)
{
    if (values[blockIdx.x * blockDim.x + threadIdx.x] % factor != 0)
        return;
#ifdef FIXED
    atomicOr(found, 1);
#else
    *found = 1; // <- here
#endif
}

int main()
{
    int *found = device_zeros<int>(1);
    any_multiple<<<N / 128, 128>>>(device_sequence(N), 100, found);
    return verdict(value_at(found) == 1);
}
