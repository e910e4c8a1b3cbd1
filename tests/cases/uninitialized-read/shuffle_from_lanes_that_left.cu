// expect: uninitialized-read
// needs-cpu: unwritten values
// Lanes past the end return, and the reduction still fetches their values.
#include "../case.h"

const int N = 20;

__global__ void add_up(const int *values, int n, int *total)
{
    int lane = threadIdx.x;
#ifndef FIXED
    if (lane >= n)
        return;
#endif
    int sum = lane < n ? values[lane] : 0;
    for (int half = 16; half > 0; half /= 2)
        sum += __shfl_down_sync(0xffffffff, sum, half); // <- here
    if (lane == 0)
        *total = sum;
}

int main()
{
    int *total = device_unwritten<int>(1);
    add_up<<<1, 32>>>(device_sequence(N), N, total);
    return verdict(value_at(total) == sum_below(N));
}
