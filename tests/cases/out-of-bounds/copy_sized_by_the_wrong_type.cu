// expect: out-of-bounds
// An array of floats is fetched with the size of an array of doubles.
#include "../case.h"

const int N = 256;

__global__ void halve(float *values)
{
    values[threadIdx.x] /= 2;
}

int main()
{
    float *values = device_sequence<float>(N);
    halve<<<1, N>>>(values);
    std::vector<float> got(2 * N);
#ifdef FIXED
    cudaMemcpy(got.data(), values, N * sizeof(float), cudaMemcpyDeviceToHost);
#else
    cudaMemcpy(got.data(), values, N * sizeof(double), cudaMemcpyDeviceToHost); // <- here
#endif
    return verdict(got[N - 1] == (N - 1) / 2.0f);
}
