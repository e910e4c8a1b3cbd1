// Producers reserve slots with fetch_add and publish each, and one consumer sums them as they come.
#include <cuda/atomic>

#include "program.h"

const int PRODUCERS = 5;

struct Queue {
    int size, items[PRODUCERS], is_published[PRODUCERS];
};

__global__ void gather(int *total, int *values, Queue *queue)
{
    if (blockIdx.x < PRODUCERS) {
        cuda::atomic_ref<int, cuda::thread_scope_device> size(queue->size);
        int slot = size.fetch_add(1, cuda::memory_order_relaxed);
        cuda::atomic_ref<int, cuda::thread_scope_device> flag(queue->is_published[slot]);
        queue->items[slot] = values[blockIdx.x];
        flag.store(1, cuda::memory_order_seq_cst);
        return;
    }
    for (int slot = 0; slot < PRODUCERS; slot++) {
        cuda::atomic_ref<int, cuda::thread_scope_device> flag(queue->is_published[slot]);
        while (!flag.load(cuda::memory_order_seq_cst)) {
        }
        *total += queue->items[slot];
    }
}

int main()
{
    int *values = device_samples(PRODUCERS), *total = device_zeros(1);
    launch_cooperative(gather, PRODUCERS + 1, 1, total, values, device_zeros<Queue>(1));
    print_device(total, 1);
    return 0;
}
