// expect: global-race
// volatile is taken to make an increment atomic.
#include "../case.h"

const int N = 512;

__global__ void count_odd(const int *values, volatile int *count)
{
    if (values[blockIdx.x * blockDim.x + threadIdx.x] % 2 == 0)
        return;
#ifdef FIXED
    atomicAdd((int *)count, 1);
#else
    *count = *count + 1; // <- here
#endif
}

int main()
{
    int *count = device_zeros<int>(1);
    count_odd<<<N / 128, 128>>>(device_sequence(N), count);
    return verdict(value_at(count) == N / 2);
}
