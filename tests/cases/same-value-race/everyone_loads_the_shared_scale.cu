// expect: same-value-race
// All threads of a block store the same value to a shared variable, where one would do.
#include "../case.h"

const int BLOCKS = 4, BLOCK = 64;

__global__ void scale_rows(const int *scales, int *matrix)
{
    __shared__ int scale;
#ifdef FIXED
    if (threadIdx.x == 0)
        scale = scales[blockIdx.x];
#else
    scale = scales[blockIdx.x]; // <- here
#endif
    __syncthreads();
    matrix[blockIdx.x * BLOCK + threadIdx.x] *= scale;
}

int main()
{
    int *matrix = device_sequence(BLOCKS * BLOCK);
    scale_rows<<<BLOCKS, BLOCK>>>(device_sequence(BLOCKS), matrix);
    return verdict(holds(matrix, BLOCKS * BLOCK, [](int i) { return i * (i / BLOCK); }));
}
