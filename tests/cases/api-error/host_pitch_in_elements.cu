// expect: api-error
// needs-cpu: the runtime refuses it before the driver
// A 2D copy is given the host's row length in elements, which is less than the bytes of a row.
#include "../case.h"

const int WIDTH = 50, HEIGHT = 20;

__global__ void number_cells(int *matrix, size_t pitch)
{
    int *row = (int *)((char *)matrix + blockIdx.x * pitch);
    row[threadIdx.x] = blockIdx.x * WIDTH + threadIdx.x;
}

int main()
{
    int *matrix;
    size_t pitch, width = WIDTH * sizeof(int);
    cudaMallocPitch(&matrix, &pitch, width, HEIGHT);
    number_cells<<<HEIGHT, WIDTH>>>(matrix, pitch);
    std::vector<int> got(WIDTH * HEIGHT);
#ifdef FIXED
    cudaMemcpy2D(got.data(), width, matrix, pitch, width, HEIGHT, cudaMemcpyDefault);
#else
    cudaMemcpy2D(got.data(), WIDTH, matrix, pitch, width, HEIGHT, cudaMemcpyDefault); // <- here
#endif
    return verdict(got == tabulate(WIDTH * HEIGHT, [](int i) { return i; }));
}
