// expect: clean
// Two warps pass a double buffer back and forth, each arriving at one named barrier and waiting at
// another, while a third warp has long since gone.
#include "../case.h"

const int ROUNDS = 10, FULL = 1, EMPTY = 3; // each is the first of two barriers, one for a buffer

__device__ void arrive(int barrier)
{
    asm volatile("bar.arrive %0, 64;" ::"r"(barrier) : "memory");
}

__device__ void wait_at(int barrier)
{
    asm volatile("bar.sync %0, 64;" ::"r"(barrier) : "memory");
}

__global__ void pipeline(int *sums)
{
    __shared__ int buffers[2][32];
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    if (warp == 0) {
        for (int round = 0; round < ROUNDS; round++) {
            if (round >= 2)
                wait_at(EMPTY + round % 2);
            buffers[round % 2][lane] = round * lane;
            arrive(FULL + round % 2);
        }
    } else if (warp == 1) {
        for (int round = 0; round < ROUNDS; round++) {
            wait_at(FULL + round % 2);
            sums[lane] += buffers[round % 2][31 - lane];
            if (round + 2 < ROUNDS)
                arrive(EMPTY + round % 2);
        }
    }
}

int main()
{
    int *sums = device_zeros<int>(32);
    pipeline<<<1, 96>>>(sums);
    return verdict(holds(sums, 32, [](int lane) { return sum_below(ROUNDS) * (31 - lane); }));
}
