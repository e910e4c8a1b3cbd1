// The square of a matrix, with a tile of each factor in shared memory.
#include "program.h"

const int TILE = 8, SIDE = 16;

__global__ void multiply(int *product, const int *a, const int *b)
{
    __shared__ int a_tile[TILE][TILE], b_tile[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y, sum = 0;
    for (int start = 0; start < SIDE; start += TILE) {
        a_tile[y][x] = a[row * SIDE + start + x];
        b_tile[y][x] = b[(start + y) * SIDE + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    product[row * SIDE + column] = sum;
}

int main()
{
    int *matrix = device_samples(SIDE * SIDE), *square = device_zeros(SIDE * SIDE);
    multiply<<<dim3(SIDE / TILE, SIDE / TILE), dim3(TILE, TILE)>>>(square, matrix, matrix);
    print_device(square, SIDE * SIDE);
    return 0;
}
