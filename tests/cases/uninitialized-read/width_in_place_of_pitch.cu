// expect: uninitialized-read
// needs-cpu: unwritten values
// Pitched rows are read as if they lay end to end, which takes in the padding between them.
#include "../case.h"

const int WIDTH = 50, HEIGHT = 20;

__global__ void add_up(const int *matrix, size_t row_bytes, int *total)
{
    const int *row = (const int *)((const char *)matrix + blockIdx.x * row_bytes);
    atomicAdd(total, row[threadIdx.x]); // <- here
}

int main()
{
    std::vector<int> ones(WIDTH * HEIGHT, 1);
    int *matrix, *total = device_zeros<int>(1);
    size_t pitch, width = WIDTH * sizeof(int);
    cudaMallocPitch(&matrix, &pitch, width, HEIGHT);
    cudaMemcpy2D(matrix, pitch, ones.data(), width, width, HEIGHT, cudaMemcpyHostToDevice);
#ifdef FIXED
    add_up<<<HEIGHT, WIDTH>>>(matrix, pitch, total);
#else
    add_up<<<HEIGHT, WIDTH>>>(matrix, width, total);
#endif
    return verdict(value_at(total) == WIDTH * HEIGHT);
}
