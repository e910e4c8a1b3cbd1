// expect: deadlock
// A barrier for the two working warps is told to expect the whole block.
#include "../case.h"

const int BLOCK = 128, WORKERS = 64;

#ifdef FIXED
const int EXPECTED = WORKERS;

#else
const int EXPECTED = BLOCK;

#endif

__global__ void reverse_then_double(int *values)
{
    int t = threadIdx.x;
    if (t < WORKERS) {
        int value = values[WORKERS - 1 - t];
        asm volatile("bar.sync 1, %0;" ::"n"(EXPECTED) : "memory"); // <- here
        values[t] = value;
    }
    __syncthreads(); // <- here
    values[t] *= 2;
}

int main()
{
    int *values = device_sequence(BLOCK);
    reverse_then_double<<<1, BLOCK>>>(values);
    return verdict(
        holds(values, BLOCK, [](int t) { return 2 * (t < WORKERS ? WORKERS - 1 - t : t); }));
}
