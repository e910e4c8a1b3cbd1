// expect: global-race
// The kernel's pointer lies before the array, so that its indices can start at 1.
#include "../case.h"

const int COUNT = 64;

__global__ void count_pairs(int *pairs)
{
#ifdef FIXED
    atomicAdd(&pairs[threadIdx.x / 2 + 1], 1);
#else
    pairs[threadIdx.x / 2 + 1] += 1; // <- here
#endif
}

int main()
{
    int *pairs = device_zeros<int>(COUNT / 2);
    count_pairs<<<1, COUNT>>>(pairs - 1);
    return verdict(holds(pairs, COUNT / 2, [](int) { return 2; }));
}
