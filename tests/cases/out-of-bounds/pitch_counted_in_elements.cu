// expect: out-of-bounds
// A pitch is a number of bytes, and is added to a pointer to float.
#include "../case.h"

const int WIDTH = 50, HEIGHT = 20;

__global__ void number_cells(float *matrix, size_t pitch)
{
    int x = threadIdx.x, y = blockIdx.x;
#ifdef FIXED
    float *row = (float *)((char *)matrix + y * pitch);
#else
    float *row = matrix + y * pitch;
#endif
    row[x] = y * WIDTH + x; // <- here
}

int main()
{
    float *matrix;
    size_t pitch, row_bytes = WIDTH * sizeof(float);
    cudaMallocPitch(&matrix, &pitch, row_bytes, HEIGHT);
    number_cells<<<HEIGHT, WIDTH>>>(matrix, pitch);
    std::vector<float> got(WIDTH * HEIGHT);
    cudaMemcpy2D(got.data(), row_bytes, matrix, pitch, row_bytes, HEIGHT, cudaMemcpyDeviceToHost);
    return verdict(got == tabulate(WIDTH * HEIGHT, [](int i) -> float { return i; }));
}
