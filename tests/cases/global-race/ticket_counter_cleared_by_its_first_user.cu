// expect: global-race
// needs-cpu: a thread that has read a flag is taken to follow one that has fenced
// The tickets acquire and release, but a block may still draw one before the counter is cleared.
#include "../case.h"

#include <cuda/atomic>

const int BLOCKS = 8;

__global__ void draw_tickets(int *counter, int *tickets)
{
#ifndef FIXED
    if (blockIdx.x == 0)
        *counter = 0; // <- here
#endif
    cuda::atomic_ref<int, cuda::thread_scope_device> next(*counter);
    tickets[blockIdx.x] = next.fetch_add(1, cuda::memory_order_acq_rel); // <- here
}

int main()
{
    int *counter = device_zeros<int>(1);
    draw_tickets<<<BLOCKS, 1>>>(counter, device_unwritten<int>(BLOCKS));
    return verdict(value_at(counter) == BLOCKS);
}
