// expect: uninitialized-read
// needs-cpu: unwritten values
// options: --optimize
// The optimiser doubles with a shift, which is a computation all the same.
#include "../case.h"

const int N = 64;

__global__ void double_each(int *values)
{
    values[threadIdx.x] *= 2; // <- here
}

int main()
{
    int *values = device_unwritten<int>(N);
#ifdef FIXED
    cudaMemset(values, 0, N * sizeof(int));
#else
    cudaMemset(values, 0, N);
#endif
    double_each<<<1, N>>>(values);
    return verdict(holds(values, N, [](int) { return 0; }));
}
