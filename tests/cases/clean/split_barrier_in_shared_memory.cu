// expect: clean
// Threads arrive at a cuda::barrier, do work of their own, and only then wait for the others.
#include <cuda/barrier>
#include <utility>

#include "../case.h"

const int BLOCK = 96, ROUNDS = 5;

#pragma nv_diag_suppress static_var_with_dynamic_init

__global__ void rotate(int *values)
{
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    __shared__ int cells[BLOCK];
    int t = threadIdx.x, value = values[t];
    if (t == 0)
        init(&barrier, BLOCK);
    __syncthreads();
    for (int round = 0; round < ROUNDS; round++) {
        cells[t] = value;
        auto token = barrier.arrive();
        int neighbour = (t + 1) % BLOCK;
        barrier.wait(std::move(token));
        value = cells[neighbour];
        barrier.arrive_and_wait();
    }
    values[t] = value;
}

int main()
{
    int *values = device_sequence(BLOCK);
    rotate<<<1, BLOCK>>>(values);
    return verdict(holds(values, BLOCK, [](int t) { return (t + ROUNDS) % BLOCK; }));
}
