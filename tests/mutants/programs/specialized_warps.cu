// A producer warp fills two buffers in turn for a consumer warp, with two cuda::barriers for each.
#include <cuda/barrier>

#include "program.h"

const int ROUNDS = 5;

__global__ void relay(int *sums, const int *values)
{
    __shared__ cuda::barrier<cuda::thread_scope_block> empty[2], full[2];
    __shared__ int buffers[2][32];
    int lane = threadIdx.x % 32;
    if (threadIdx.x < 2) {
        init(&empty[lane], 64);
        init(&full[lane], 64);
    }
    __syncthreads();
    for (int round = 0; round < ROUNDS; round++) {
        int slot = round % 2;
        if (threadIdx.x < 32) {
            if (round >= 2)
                empty[slot].arrive_and_wait();
            buffers[slot][lane] = values[round * 32 + lane];
            (void)full[slot].arrive();
        } else {
            full[slot].arrive_and_wait();
            sums[lane] += buffers[slot][31 - lane] * (round + 1);
            (void)empty[slot].arrive();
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
