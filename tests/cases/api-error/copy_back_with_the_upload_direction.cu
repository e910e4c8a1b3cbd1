// expect: api-error
// The line that fetches the result was copied from the upload, direction and all.
#include "../case.h"

const int N = 128;

__global__ void increment(int *values)
{
    values[threadIdx.x]++;
}

int main()
{
    int *values = device_sequence(N);
    increment<<<1, N>>>(values);
    std::vector<int> got(N);
#ifdef FIXED
    cudaMemcpy(got.data(), values, N * sizeof(int), cudaMemcpyDeviceToHost);
#else
    cudaMemcpy(got.data(), values, N * sizeof(int), cudaMemcpyHostToDevice); // <- here
#endif
    return verdict(got == tabulate(N, [](int i) { return i + 1; }));
}
