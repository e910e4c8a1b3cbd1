// Two cuda::counting_semaphores count the free and the filled slots between two blocks.
#include <cuda/semaphore>

#include "program.h"

const int SLOTS = 3, ITEMS = 8;

__device__ cuda::counting_semaphore<cuda::thread_scope_device> free_slots(SLOTS);
__device__ cuda::counting_semaphore<cuda::thread_scope_device> filled_slots(0);

__global__ void relay(int *out, int *in, int *slots)
{
    for (int i = 0; i < ITEMS; i++) {
        if (blockIdx.x == 0) {
            free_slots.acquire();
            slots[i % SLOTS] = in[i];
            filled_slots.release();
        } else {
            filled_slots.acquire();
            out[i] = slots[i % SLOTS];
            free_slots.release();
        }
    }
}

int main()
{
    int *in = device_samples(ITEMS), *out = device_zeros(ITEMS);
    launch_cooperative(relay, 2, 1, out, in, device_zeros(SLOTS));
    print_device(out, ITEMS);
    return 0;
}
