// expect: clean
// An atomic maximum of floats, and an atomic addition of bytes, are built from atomicCAS loops.
#include "../case.h"

const int N = 1000, BYTES = 8;

__device__ void atomic_max(float *address, float value)
{
    int *bits = (int *)address, seen = atomicAdd(bits, 0);
    while (__int_as_float(seen) < value) {
        int assumed = seen;
        seen = atomicCAS(bits, assumed, __float_as_int(value));
        if (seen == assumed)
            break;
    }
}

__device__ void atomic_increment(unsigned char *byte)
{
    unsigned *word = (unsigned *)((size_t)byte & ~size_t{3});
    unsigned one = 1u << (size_t)byte % 4 * 8, seen = 0, assumed;
    do {
        assumed = seen;
        seen = atomicCAS(word, assumed, assumed + one);
    } while (seen != assumed);
}

__global__ void survey(const float *values, float *largest, unsigned char *counts)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= N)
        return;
    atomic_max(largest, values[i]);
    atomic_increment(&counts[i % BYTES]);
}

int main()
{
    float *largest = device_zeros<float>(1);
    unsigned char *counts = device_zeros<unsigned char>(BYTES);
    survey<<<(N + 127) / 128, 128>>>(device_sequence<float>(N), largest, counts);
    return verdict(value_at(largest) == N - 1 &&
                   holds(counts, BYTES, [](int) { return N / BYTES; }));
}
