// Two teams of two warps rotate their own halves of a tile, each at a named barrier of its own.
#include "program.h"

const int TEAM = 64, THREADS = 2 * TEAM, ROUNDS = 3;

__global__ void rotate(int *values)
{
    __shared__ int halves[2][TEAM];
    int team = threadIdx.x / TEAM, rank = threadIdx.x % TEAM, value = values[threadIdx.x];
    for (int round = 0; round < ROUNDS + team; round++) {
        halves[team][rank] = value;
        asm volatile("bar.sync %0, 64;" ::"r"(team + 1) : "memory");
        value += halves[team][(rank + 21) % TEAM];
        asm volatile("bar.sync %0, 64;" ::"r"(team + 1) : "memory");
    }
    __syncthreads();
    values[threadIdx.x] = value + halves[1 - team][rank];
}

int main()
{
    int *values = device_samples(THREADS);
    rotate<<<1, THREADS>>>(values);
    print_device(values, THREADS);
    return 0;
}
