// expect: uninitialized-read
// Fresh memory is not zero, so a bitmap needs its zeros written as well as its ones.
#include "../case.h"

const int N = 256, BITS = 32;

__global__ void mark_odd(const int *values, unsigned *bitmap)
{
    unsigned i = threadIdx.x, bit = 1U << i % BITS;
    if (values[i] % 2)
        atomicOr(&bitmap[i / BITS], bit); // <- here
#ifdef FIXED
    else
        atomicAnd(&bitmap[i / BITS], ~bit);
#endif
}

int main()
{
    unsigned *bitmap = device_unwritten<unsigned>(N / BITS);
    mark_odd<<<1, N>>>(device_sequence(N), bitmap);
    return verdict(holds(bitmap, N / BITS, [](int) { return 0xaaaaaaaa; }));
}
