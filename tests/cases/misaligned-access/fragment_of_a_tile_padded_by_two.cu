// expect: misaligned-access
// The rows of a tile for tensor cores must be a multiple of 16 bytes apart.
#include "../case.h"

#include <mma.h>

using namespace nvcuda::wmma;
#ifdef FIXED
const int SIDE = 16, STRIDE = SIDE + 8;
#else
const int SIDE = 16, STRIDE = SIDE + 2;
#endif

__global__ void square_ones(float *out)
{
    __shared__ alignas(32) half tile[SIDE * STRIDE];
    for (int i = threadIdx.x; i < SIDE * STRIDE; i += blockDim.x)
        tile[i] = 1;
    __syncthreads();
    fragment<matrix_a, SIDE, SIDE, SIDE, half, row_major> left;
    fragment<matrix_b, SIDE, SIDE, SIDE, half, row_major> right;
    fragment<accumulator, SIDE, SIDE, SIDE, float> sum;
    fill_fragment(sum, 0);
    fill_fragment(right, 1);
    load_matrix_sync(left, tile, STRIDE); // <- here
    mma_sync(sum, left, right, sum);
    store_matrix_sync(out, sum, SIDE, mem_row_major);
}

int main()
{
    float *out = device_unwritten<float>(SIDE * SIDE);
    square_ones<<<1, 32>>>(out);
    return verdict(holds(out, SIDE * SIDE, [](int) { return SIDE; }));
}
