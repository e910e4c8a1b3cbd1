// Lanes of one warp contend with each other and with other blocks for a lock on each bucket.
#include "program.h"

const int BLOCKS = 2, THREADS = 16, BUCKETS = 5;

__global__ void group_by(int *sums, int *counts, int *mutexes, const int *values)
{
    int value = values[blockIdx.x * THREADS + threadIdx.x], bucket = value % BUCKETS;
    while (atomicCAS(&mutexes[bucket], 0, 1) != 0) {
    }
    __threadfence();
    sums[bucket] += value;
    counts[bucket] += 1;
    __threadfence();
    atomicExch(&mutexes[bucket], 0);
}

int main()
{
    int *values = device_samples(BLOCKS * THREADS), *mutexes = device_zeros(BUCKETS);
    int *sums = device_zeros(BUCKETS), *counts = device_zeros(BUCKETS);
    group_by<<<BLOCKS, THREADS>>>(sums, counts, mutexes, values);
    print_device(sums, BUCKETS);
    print_device(counts, BUCKETS);
    return 0;
}
