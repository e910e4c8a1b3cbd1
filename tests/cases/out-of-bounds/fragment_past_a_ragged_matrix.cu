// expect: out-of-bounds
// A fragment always has 16 rows, so a matrix of 24 must be padded to 32.
#include "../case.h"

#include <mma.h>

using namespace nvcuda::wmma;
const int SIDE = 16, PADDED = 32;
#ifdef FIXED
const int ROWS = PADDED;
#else
const int ROWS = 24;
#endif

__global__ void multiply(const half *a, const half *b, float *c)
{
    fragment<matrix_a, SIDE, SIDE, SIDE, half, row_major> left;
    fragment<matrix_b, SIDE, SIDE, SIDE, half, row_major> right;
    fragment<accumulator, SIDE, SIDE, SIDE, float> sum;
    fill_fragment(sum, 0);
    load_matrix_sync(left, a + blockIdx.x * SIDE * SIDE, SIDE); // <- here
    load_matrix_sync(right, b, SIDE);
    mma_sync(sum, left, right, sum);
    store_matrix_sync(c + blockIdx.x * SIDE * SIDE, sum, SIDE, mem_row_major);
}

int main()
{
    half *a = to_device(tabulate(ROWS * SIDE, [](int i) { return half(i / SIDE); }));
    half *b = to_device(tabulate(SIDE * SIDE, [](int i) { return half(i % SIDE); }));
    float *c = device_unwritten<float>(PADDED * SIDE);
    multiply<<<PADDED / SIDE, 32>>>(a, b, c);
    return verdict(holds(c, ROWS * SIDE, [](int i) { return i / SIDE * (i % SIDE) * SIDE; }));
}
