// One block fills an edit-distance table in global memory, an antidiagonal at a time.
#include "program.h"

const int LENGTH = 40, SIDE = LENGTH + 1;

__global__ void align(int *table, const int *a, const int *b)
{
    int row = threadIdx.x + 1;
    table[row] = table[row * SIDE] = row;
    __syncthreads();
    for (int diagonal = 2; diagonal <= 2 * LENGTH; diagonal++) {
        int column = diagonal - row;
        if (column >= 1 && column <= LENGTH) {
            int *cell = &table[row * SIDE + column];
            int substitution = cell[-SIDE - 1] + (a[row - 1] % 4 != b[column - 1] % 4);
            *cell = min(substitution, min(cell[-1], cell[-SIDE]) + 1);
        }
        __syncthreads();
    }
}

int main()
{
    int *letters = device_samples(2 * LENGTH), *table = device_zeros(SIDE * SIDE);
    align<<<1, LENGTH>>>(table, letters, letters + LENGTH);
    print_device(table + LENGTH * SIDE, SIDE);
    return 0;
}
