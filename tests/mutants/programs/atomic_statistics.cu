// A minimum, a maximum, a set of bits, a parity and a countdown, each kept by its own atomic.
#include "program.h"

const int BLOCKS = 3, THREADS = 32;
enum { LEAST, GREATEST, SEEN, PARITY, BALANCE, STATISTICS };

__global__ void summarize(int *statistics, const int *values)
{
    int value = values[blockIdx.x * THREADS + threadIdx.x] - 50;
    atomicMin(&statistics[LEAST], value);
    atomicMax(&statistics[GREATEST], value);
    atomicOr(&statistics[SEEN], 1 << (value & 15));
    atomicXor(&statistics[PARITY], value);
    atomicSub(&statistics[BALANCE], value);
}

int main()
{
    int *values = device_samples(BLOCKS * THREADS), *statistics = device_zeros(STATISTICS);
    summarize<<<BLOCKS, THREADS>>>(statistics, values);
    print_device(statistics, STATISTICS);
    return 0;
}
