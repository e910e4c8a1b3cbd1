// Each block transposes a row of tiles through one padded tile in shared memory.
#include "program.h"

const int TILE = 8, SIDE = 24;

__global__ void transpose(int *out, const int *in)
{
    __shared__ int tile[TILE][TILE + 1];
    int x = threadIdx.x, y = threadIdx.y, top = blockIdx.x * TILE;
    for (int left = 0; left < SIDE; left += TILE) {
        tile[y][x] = in[(top + y) * SIDE + left + x];
        __syncthreads();
        out[(left + y) * SIDE + top + x] = tile[x][y];
        __syncthreads();
    }
}

int main()
{
    int *in = device_samples(SIDE * SIDE), *out = device_zeros(SIDE * SIDE);
    transpose<<<SIDE / TILE, dim3(TILE, TILE)>>>(out, in);
    print_device(out, SIDE * SIDE);
    return 0;
}
