// expect: shared-race
// A producer warp tells the consumer when the buffer is full, and refills it without being told.
#include "../case.h"

const int ROUNDS = 8;

enum { FULL = 1, EMPTY = 2 };

__device__ void meet(int barrier)
{
    asm volatile("bar.sync %0, 64;" ::"r"(barrier) : "memory");
}

__global__ void pipeline(int *sums)
{
    __shared__ int buffer[32];
    int lane = threadIdx.x % 32;
    bool is_producer = threadIdx.x < 32;
    for (int round = 0; round < ROUNDS; round++) {
        if (is_producer)
            buffer[lane] = round; // <- here
        meet(FULL);
        if (!is_producer)
            sums[lane] += buffer[lane]; // <- here
#ifdef FIXED
        meet(EMPTY);
#endif
    }
}

int main()
{
    int *sums = device_zeros<int>(32);
    pipeline<<<1, 64>>>(sums);
    return verdict(holds(sums, 32, [](int) { return sum_below(ROUNDS); }));
}
