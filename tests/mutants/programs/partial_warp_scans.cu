// Teams of eight lanes scan their own segments, each with a partial mask.
#include "program.h"

const int THREADS = 64, TEAM = 8;

__global__ void scan_segments(int *values)
{
    __shared__ int sums[THREADS];
    int t = threadIdx.x, rank = t % TEAM;
    unsigned team = 0xffu << (t % 32 - rank);
    sums[t] = values[t];
    for (int distance = 1; distance < TEAM; distance *= 2) {
        __syncwarp(team);
        int before = rank >= distance ? sums[t - distance] : 0;
        __syncwarp(team);
        sums[t] += before;
    }
    __syncwarp();
    values[t] = sums[t ^ 16];
}

int main()
{
    int *values = device_samples(THREADS);
    scan_segments<<<1, THREADS>>>(values);
    print_device(values, THREADS);
    return 0;
}
