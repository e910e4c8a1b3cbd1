// expect: shared-race
// Lanes of one warp exchange values through shared memory with no __syncwarp.
#include "../case.h"

__global__ void rotate(int *values)
{
    __shared__ int cells[32];
    int lane = threadIdx.x;
    cells[lane] = values[lane]; // <- here
#ifdef FIXED
    __syncwarp();
#endif
    values[lane] = cells[(lane + 1) % 32]; // <- here
}

int main()
{
    int *values = device_sequence(32);
    rotate<<<1, 32>>>(values);
    return verdict(holds(values, 32, [](int lane) { return (lane + 1) % 32; }));
}
