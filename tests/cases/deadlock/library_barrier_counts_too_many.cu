// expect: deadlock
// nvcc: -arch=compute_80
// says: as many threads as arrive
// Only half of the block comes to the barrier. Its wait backs off by the clock.
#include "../case.h"

#include <cuda/barrier>

#pragma nv_diag_suppress static_var_with_dynamic_init

const int THREADS = 64, HALF = THREADS / 2;

__global__ void reverse_first_half(int *values)
{
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    if (threadIdx.x == 0)
#ifdef FIXED
        init(&barrier, HALF);
#else
        init(&barrier, THREADS);
#endif
    __syncthreads();
    if (threadIdx.x >= HALF)
        return;
    int other = values[HALF - 1 - threadIdx.x];
    barrier.arrive_and_wait(); // <- here
    values[threadIdx.x] = other;
}

int main()
{
    int *values = device_sequence(THREADS);
    reverse_first_half<<<1, THREADS>>>(values);
    return verdict(holds(values, HALF, [](int i) { return HALF - 1 - i; }));
}
