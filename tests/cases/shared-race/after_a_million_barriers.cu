// expect: shared-race
// Two warps swap values round after round. Only the last swap lacks its barrier.
#include "../case.h"

const int BLOCK = 64, ROUNDS = 1 << 19;

__global__ void swap_often(int *out)
{
    __shared__ int cells[BLOCK];
    int t = threadIdx.x, value = t;
    for (int round = 0; round < ROUNDS; round++) {
        cells[t] = value + 1;
        __syncthreads();
        value = cells[BLOCK - 1 - t];
        __syncthreads();
    }
    cells[t] = value; // <- here
#ifdef FIXED
    __syncthreads();
#endif
    out[t] = cells[BLOCK - 1 - t]; // <- here
}

int main()
{
    int *out = device_unwritten<int>(BLOCK);
    swap_often<<<1, BLOCK>>>(out);
    return verdict(holds(out, BLOCK, [](int t) { return ROUNDS + BLOCK - 1 - t; }));
}
