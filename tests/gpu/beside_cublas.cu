// cuBLAS fills an array that nothing else has written, and a kernel of the program's own reads it.
#include <cublas_v2.h>

#include "../cases/case.h"

const int SIDE = 64, N = SIDE * SIDE;

__global__ void add_one(float *values)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

int main()
{
    float *ones = to_device(std::vector<float>(N, 1)), one = 1, zero = 0;
    cublasHandle_t blas;
    cublasCreate(&blas);
    float *product = device_unwritten<float>(N);
    cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, SIDE, SIDE, SIDE, &one, ones, SIDE, ones, SIDE,
                &zero, product, SIDE);
    add_one<<<SIDE, SIDE>>>(product);
    cublasDestroy(blas);
    return verdict(holds(product, N, [](int) { return SIDE + 1; }));
}
