// expect: clean
// Each team reads its counter, waits for its own three lanes, and lets the first of them update it.
#include "../case.h"

const int TEAMS = 10;

__global__ void step(int *counters, int *seen)
{
    int team = threadIdx.x / 3, value = counters[team];
    __syncwarp(7u << 3 * team);
    if (threadIdx.x % 3 == 0)
        counters[team] = value + 1;
    seen[threadIdx.x] = value;
}

int main()
{
    int *counters = device_sequence(TEAMS);
    step<<<1, 3 * TEAMS>>>(counters, device_unwritten<int>(3 * TEAMS));
    return verdict(holds(counters, TEAMS, [](int i) { return i + 1; }));
}
