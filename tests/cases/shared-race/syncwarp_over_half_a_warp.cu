// expect: shared-race
// Each half of a warp waits for itself alone, and then reads what the other half wrote.
#include "../case.h"

__global__ void mirror(int *values)
{
    __shared__ int cells[32];
    int lane = threadIdx.x;
    cells[lane] = values[lane]; // <- here
    __syncwarp(lane < 16 ? 0x0000ffff : 0xffff0000);
#ifdef FIXED
    int other = lane ^ 15;
#else
    int other = lane ^ 31;
#endif
    values[lane] = cells[other]; // <- here
}

int main()
{
    int *values = device_sequence(32);
    mirror<<<1, 32>>>(values);
    return verdict(holds(values, 32, [](int lane) { return lane ^ 15; }));
}
