// expect: clean
// nvcc: -arch=compute_80
// Each matrix ends with its allocation, and its lines have a gap between them.
#include "../case.h"

#include <mma.h>
#include <type_traits>

using namespace nvcuda::wmma;
const int GAP = 32;

// The elements from a matrix's first to its last.
constexpr int extent(int lines, int length)
{
    return (lines - 1) * (length + GAP) + length;
}

template <int M, int N, int K, class Factor, class Stored, class Sum, class Layout>
__global__ void multiply(const Stored *a, const Stored *b, Sum *c, int *right)
{
    const bool by_rows = std::is_same<Layout, row_major>::value;
    const int c_stride = (by_rows ? N : M) + GAP;
    fragment<matrix_a, M, N, K, Factor, Layout> left;
    fragment<matrix_b, M, N, K, Factor, Layout> top;
    fragment<accumulator, M, N, K, Sum> sum;
    fill_fragment(sum, 0);
    load_matrix_sync(left, a, (by_rows ? K : M) + GAP);
    load_matrix_sync(top, b, (by_rows ? N : K) + GAP);
    mma_sync(sum, left, top, sum);
    store_matrix_sync(c, sum, c_stride, by_rows ? mem_row_major : mem_col_major);
    __syncwarp();
    for (int i = threadIdx.x; i < M * N; i += warpSize)
        if (c[i / (c_stride - GAP) * c_stride + i % (c_stride - GAP)] == Sum(K))
            atomicAdd(right, 1);
}

template <class T> T *device_ones(int count)
{
    return to_device(std::vector<T>(count, T(1)));
}

template <int M, int N, int K, class Factor, class Sum, class Stored = Factor> bool multiplies()
{
    int *right = device_zeros<int>(1);
    multiply<M, N, K, Factor, Stored, Sum, row_major>
        <<<1, 32>>>(device_ones<Stored>(extent(M, K)), device_ones<Stored>(extent(K, N)),
                    device_unwritten<Sum>(extent(M, N)), right);
    multiply<M, N, K, Factor, Stored, Sum, col_major>
        <<<1, 32>>>(device_ones<Stored>(extent(K, M)), device_ones<Stored>(extent(N, K)),
                    device_unwritten<Sum>(extent(N, M)), right);
    return value_at(right) == 2 * M * N;
}

int main()
{
    return verdict(multiplies<16, 16, 16, half, float>() && multiplies<32, 8, 16, half, half>() &&
                   multiplies<8, 32, 16, nv_bfloat16, float>() &&
                   multiplies<16, 16, 16, signed char, int>() &&
                   multiplies<8, 32, 16, unsigned char, int>() &&
                   multiplies<16, 16, 8, precision::tf32, float, float>() &&
                   multiplies<8, 8, 4, double, double>());
}
