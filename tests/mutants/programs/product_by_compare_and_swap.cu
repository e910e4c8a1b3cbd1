// A modular product, for which there is no atomic, from a compare-and-swap loop.
#include "program.h"

const int BLOCKS = 3, THREADS = 8, PRIME = 10007;

__global__ void multiply(int *product, const int *factors)
{
    int factor = factors[blockIdx.x * THREADS + threadIdx.x], seen = 0, expected;
    do {
        expected = seen;
        seen = atomicCAS(product, expected, expected * factor % PRIME);
    } while (seen != expected);
}

int main()
{
    int *factors = device_samples(BLOCKS * THREADS), *product = device_samples(1);
    multiply<<<BLOCKS, THREADS>>>(product, factors);
    print_device(product, 1);
    return 0;
}
