// A producer block and a consumer block share a ring, with a volatile count at each end.
#include "program.h"

const int SLOTS = 4, ITEMS = 12;

struct Ring {
    volatile int written;
    volatile int taken;
    int slots[SLOTS];
};

__global__ void relay(int *out, int *in, Ring *ring)
{
    for (int i = 0; i < ITEMS; i++) {
        if (blockIdx.x == 0) {
            while (i - ring->taken >= SLOTS) {
            }
            __threadfence();
            ring->slots[i % SLOTS] = in[i];
            __threadfence();
            ring->written = i + 1;
        } else {
            while (ring->written <= i) {
            }
            __threadfence();
            out[i] = ring->slots[i % SLOTS];
            __threadfence();
            ring->taken = i + 1;
        }
    }
}

int main()
{
    int *in = device_samples(ITEMS), *out = device_zeros(ITEMS);
    launch_cooperative(relay, 2, 1, out, in, device_zeros<Ring>(1));
    print_device(out, ITEMS);
    return 0;
}
