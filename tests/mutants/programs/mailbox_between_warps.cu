// Two warps take turns at a mailbox in shared memory, by wait and notify on an atomic_ref.
#include <cuda/atomic>

#include "program.h"

const int ROUNDS = 3;

__global__ void relay(int *sums, const int *values)
{
    __shared__ int mailbox[32], state;
    cuda::atomic_ref<int, cuda::thread_scope_block> is_full(state);
    int lane = threadIdx.x % 32, is_sender = threadIdx.x < 32;
    if (threadIdx.x == 0)
        state = 0;
    __syncthreads();
    for (int round = 0; round < ROUNDS; round++) {
        if (lane == 0)
            is_full.wait(is_sender, cuda::memory_order_acquire);
        __syncwarp();
        if (is_sender)
            mailbox[lane] = values[round * 32 + lane];
        else
            sums[lane] += mailbox[31 - lane] * (round + 1);
        __syncwarp();
        if (lane == 0) {
            is_full.store(is_sender, cuda::memory_order_release);
            is_full.notify_one();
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
