// expect: invalid-pointer
// A struct is copied to the device, and the array that it points at is left behind.
#include "../case.h"

const int N = 128;

struct Matrix {
    int size;
    const int *elements;
};

__global__ void add_up(const Matrix *matrix, int *total)
{
    if (threadIdx.x < matrix->size)
        atomicAdd(total, matrix->elements[threadIdx.x]); // <- here
}

int main()
{
    std::vector<int> elements(N, 3);
#ifdef FIXED
    Matrix matrix = {N, to_device(elements)};
#else
    Matrix matrix = {N, elements.data()};
#endif
    int *total = device_zeros<int>(1);
    add_up<<<1, N>>>(to_device(std::vector<Matrix>{matrix}), total);
    return verdict(value_at(total) == 3 * N);
}
