// A producer warp and a consumer warp pass a buffer back and forth with bar.arrive and bar.sync.
#include "program.h"

const int ROUNDS = 4;

__global__ void relay(int *sums, const int *values)
{
    __shared__ int buffer[32];
    int lane = threadIdx.x % 32;
    for (int round = 0; round < ROUNDS; round++) {
        if (threadIdx.x < 32) {
            buffer[lane] = values[round * 32 + lane];
            asm volatile("bar.arrive 1, 64;" ::: "memory");
            asm volatile("bar.sync 2, 64;" ::: "memory");
        } else {
            asm volatile("bar.sync 1, 64;" ::: "memory");
            sums[lane] += buffer[31 - lane] * (round + 1);
            asm volatile("bar.arrive 2, 64;" ::: "memory");
        }
    }
}

int main()
{
    int *values = device_samples(ROUNDS * 32), *sums = device_zeros(32);
    relay<<<1, 64>>>(sums, values);
    print_device(sums, 32);
    return 0;
}
