// The lanes that take a branch reserve room with one atomic, and their leader sums what they wrote.
#include <cooperative_groups.h>

#include "program.h"

namespace cg = cooperative_groups;

const int BLOCKS = 2, THREADS = 64, COUNT = BLOCKS * THREADS;

__global__ void append_large(int *list, int *size, int *total, const int *values)
{
    int value = values[blockIdx.x * THREADS + threadIdx.x];
    if (value > 50) {
        cg::coalesced_group active = cg::coalesced_threads();
        int first = 0;
        if (active.thread_rank() == 0)
            first = atomicAdd(size, (int)active.size());
        list[active.shfl(first, 0) + active.thread_rank()] = value;
        active.sync();
        if (active.thread_rank() == 0) {
            for (int i = 0; i < active.size(); i++)
                atomicAdd(total, list[first + i]);
        }
    }
}

int main()
{
    int *values = device_samples(COUNT), *size = device_zeros(1), *total = device_zeros(1);
    append_large<<<BLOCKS, THREADS>>>(device_zeros(COUNT), size, total, values);
    print_device(size, 1);
    print_device(total, 1);
    return 0;
}
