// Each warp sums a row through shared memory, with __syncwarp between the steps.
#include "program.h"

const int WARPS = 2, THREADS = WARPS * 32;

__global__ void sum_rows(int *values)
{
    __shared__ int rows[WARPS][32];
    int *row = rows[threadIdx.x / 32], lane = threadIdx.x % 32;
    int sum = values[threadIdx.x];
    for (int distance = 16; distance > 0; distance /= 2) {
        row[lane] = sum;
        __syncwarp();
        sum += row[lane ^ distance];
        __syncwarp();
    }
    values[threadIdx.x] = sum;
}

int main()
{
    int *values = device_samples(THREADS);
    sum_rows<<<1, THREADS>>>(values);
    print_device(values, THREADS);
    return 0;
}
