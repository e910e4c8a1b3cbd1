// expect: clean
// cuda::atomic makes a ticket lock, and a cuda::barrier in global memory spans the grid.
#include <cuda/atomic>
#include <cuda/barrier>

#include "../case.h"

const int BLOCKS = 4, BLOCK = 32, N = BLOCKS * BLOCK;
using Counter = cuda::atomic<int, cuda::thread_scope_device>;
using Barrier = cuda::barrier<cuda::thread_scope_device>;

struct Meeting {
    Counter next_ticket, now_serving;
    Barrier all_have_added;
    int total;
};

__global__ void prepare(Meeting *meeting)
{
    init(&meeting->all_have_added, N);
}

__global__ void add_then_share(Meeting *meeting, int *out)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int ticket = meeting->next_ticket.fetch_add(1, cuda::memory_order_relaxed);
    while (meeting->now_serving.load(cuda::memory_order_acquire) != ticket) {
    }
    meeting->total += i;
    meeting->now_serving.store(ticket + 1, cuda::memory_order_release);

    meeting->all_have_added.arrive_and_wait();
    out[i] = meeting->total;
}

int main()
{
    Meeting *meeting = device_zeros<Meeting>(1);
    int *out = device_unwritten<int>(N);
    prepare<<<1, 1>>>(meeting);
    add_then_share<<<BLOCKS, BLOCK>>>(meeting, out);
    return verdict(holds(out, N, [](int) { return sum_below(N); }));
}
