// Lanes with equal keys elect one to update their warp's own histogram, with no shared atomics.
#include "program.h"

const int WARPS = 2, THREADS = WARPS * 32, BINS = 32, COUNT = 4 * THREADS;

__global__ void count_keys(int *histogram, const int *values)
{
    __shared__ int counts[WARPS][BINS];
    int *own = counts[threadIdx.x / 32], lane = threadIdx.x % 32;
    own[lane] = 0;
    __syncwarp();
    for (int i = threadIdx.x; i < COUNT; i += THREADS) {
        int bin = values[i] % BINS;
        unsigned peers = __match_any_sync(~0u, bin);
        if (lane == __ffs(peers) - 1)
            own[bin] += __popc(peers);
        __syncwarp();
    }
    atomicAdd(&histogram[lane], own[lane]);
}

int main()
{
    int *values = device_samples(COUNT), *histogram = device_zeros(BINS);
    count_keys<<<1, THREADS>>>(histogram, values);
    print_device(histogram, BINS);
    return 0;
}
