// Persistent blocks draw rows from a counter, and share each row's number through shared memory.
#include "program.h"

const int BLOCKS = 3, THREADS = 64, ROWS = 8;

__device__ int draw_row(int *next)
{
    __shared__ int drawn;
    if (threadIdx.x == 0)
        drawn = atomicAdd(next, 1);
    __syncthreads();
    int row = drawn;
    __syncthreads();
    return row;
}

__global__ void scale_rows(int *rows, int *next)
{
    for (int row = draw_row(next); row < ROWS; row = draw_row(next))
        rows[row * THREADS + threadIdx.x] *= row + 2;
}

int main()
{
    int *rows = device_samples(ROWS * THREADS);
    scale_rows<<<BLOCKS, THREADS>>>(rows, device_zeros(1));
    print_device(rows, ROWS * THREADS);
    return 0;
}
