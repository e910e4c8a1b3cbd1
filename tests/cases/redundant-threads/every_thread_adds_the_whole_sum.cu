// expect: redundant-threads
// A kernel written for one thread is launched with many, and its atomic sum comes out multiplied.
#include "../case.h"

const int N = 100;

__global__ void add_up(const int *values, int *total) // <- here
{
    int sum = 0;
    for (int i = 0; i < N; i++)
        sum += values[i];
    atomicAdd(total, sum); // <- here
}

int main()
{
    int *total = device_zeros<int>(1);
#ifdef FIXED
    add_up<<<1, 1>>>(device_sequence(N), total);
#else
    add_up<<<8, 128>>>(device_sequence(N), total);
#endif
    return verdict(value_at(total) == sum_below(N));
}
