// expect: leak
// options: --leaks
// A table of pointers is freed, and the rows that it points at are not.
#include "../case.h"

const int ROWS = 4, COLUMNS = 32;

__global__ void fill(int **table)
{
    table[blockIdx.x][threadIdx.x] = blockIdx.x;
}

int main()
{
    std::vector<int *> rows(ROWS);
    for (int *&row : rows)
        cudaMalloc(&row, COLUMNS * sizeof(int)); // <- here
    int **table = to_device(rows);
    fill<<<ROWS, COLUMNS>>>(table);
    bool is_right = holds(rows.back(), COLUMNS, [](int) { return ROWS - 1; });
#ifdef FIXED
    for (int *row : rows)
        cudaFree(row);
#endif
    cudaFree(table);
    return verdict(is_right);
}
