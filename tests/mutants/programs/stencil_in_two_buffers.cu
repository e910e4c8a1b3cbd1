// Steps of a three-point stencil on a ring of bytes, which alternate between two shared buffers.
#include "program.h"

const int CELLS = 96, STEPS = 4;

__global__ void smooth(int *values)
{
    __shared__ unsigned char rings[2][CELLS];
    int t = threadIdx.x;
    rings[0][t] = values[t];
    __syncthreads();
    for (int step = 0; step < STEPS; step++) {
        const unsigned char *old = rings[step % 2];
        rings[1 - step % 2][t] = old[(t + CELLS - 1) % CELLS] + 2 * old[t] + old[(t + 1) % CELLS];
        __syncthreads();
    }
    values[t] = rings[STEPS % 2][CELLS - 1 - t];
}

int main()
{
    int *values = device_samples(CELLS);
    smooth<<<1, CELLS>>>(values);
    print_device(values, CELLS);
    return 0;
}
