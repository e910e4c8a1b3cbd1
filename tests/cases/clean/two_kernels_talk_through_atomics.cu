// expect: clean
// Launches in two streams take turns at one counter, so neither can finish before the other starts.
#include <cuda/atomic>

#include "../case.h"

const int TURNS = 20;

__global__ void take_turns(int player, int *turn, int *sum)
{
    cuda::atomic_ref<int, cuda::thread_scope_device> current(*turn);
    for (int mine = player; mine < TURNS; mine += 2) {
        while (current.load(cuda::memory_order_acquire) != mine) {
        }
        *sum += mine;
        current.store(mine + 1, cuda::memory_order_release);
    }
}

int main()
{
    int *turn = device_zeros<int>(1), *sum = device_zeros<int>(1);
    cudaStream_t streams[] = {new_stream(), new_stream()};
    for (int player = 0; player < 2; player++)
        take_turns<<<1, 1, 0, streams[player]>>>(player, turn, sum);
    return verdict(value_at(sum) == sum_below(TURNS));
}
