// expect: shared-race
// A prefix sum reads its neighbour's cell in the same step in which the neighbour writes it.
#include "../case.h"

const int BLOCK = 128;

__global__ void prefix_sum(int *values)
{
    __shared__ int sums[BLOCK];
    int t = threadIdx.x;
    sums[t] = values[t];
    for (int reach = 1; reach < BLOCK; reach *= 2) {
        __syncthreads();
        int earlier = t >= reach ? sums[t - reach] : 0; // <- here
#ifdef FIXED
        __syncthreads();
#endif
        sums[t] += earlier; // <- here
    }
    values[t] = sums[t];
}

int main()
{
    int *values = device_sequence(BLOCK);
    prefix_sum<<<1, BLOCK>>>(values);
    return verdict(holds(values, BLOCK, [](int i) { return sum_below(i + 1); }));
}
