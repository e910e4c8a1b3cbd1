// expect: uninitialized-read
// needs-cpu: unwritten values
// A dot product adds to a variable that was declared without a value.
#include "../case.h"

const int ROWS = 64, COLUMNS = 16;

__global__ void row_sums(const float *matrix, int columns, float *sums)
{
#ifdef FIXED
    float sum = 0;
#else
    float sum; // <- here
#endif
    for (int column = 0; column < columns; column++)
        sum += matrix[threadIdx.x * columns + column]; // <- here
    sums[threadIdx.x] = sum;                           // <- here
}

int main()
{
    float *sums = device_unwritten<float>(ROWS);
    row_sums<<<1, ROWS>>>(to_device(std::vector<float>(ROWS * COLUMNS, 2)), COLUMNS, sums);
    return verdict(holds(sums, ROWS, [](int) { return 2 * COLUMNS; }));
}
