// Blocks take numbers as they start, and each hands a running sum to the next by a volatile flag.
#include "program.h"

const int BLOCKS = 6;

__global__ void chain(int *sums, volatile int *is_ready, int *started, const int *values)
{
    int link = atomicAdd(started, 1), sum = values[link];
    if (link > 0) {
        while (!is_ready[link - 1]) {
        }
        __threadfence();
        sum += sums[link - 1];
    }
    sums[link] = sum;
    __threadfence();
    is_ready[link] = 1;
}

int main()
{
    int *values = device_samples(BLOCKS), *sums = device_zeros(BLOCKS);
    chain<<<BLOCKS, 1>>>(sums, device_zeros(BLOCKS), device_zeros(1), values);
    print_device(sums, BLOCKS);
    return 0;
}
