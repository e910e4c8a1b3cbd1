// expect: out-of-bounds
// Threads past the end of a row also race with those of the next, which only follows from this.
#include "../case.h"

const int SIDE = 20, TILE = 16;

__global__ void number_rows(int *matrix)
{
    int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
#ifdef FIXED
    if (row >= SIDE || column >= SIDE)
        return;
#endif
    matrix[row * SIDE + column] = row; // <- here
}

int main()
{
    int *matrix = device_unwritten<int>(SIDE * SIDE);
    number_rows<<<dim3(2, 2), dim3(TILE, TILE)>>>(matrix);
    return verdict(holds(matrix, SIDE * SIDE, [](int i) { return i / SIDE; }));
}
