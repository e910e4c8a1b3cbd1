// Two blocking streams are ordered only by the work in the legacy stream between them.
#include "elementwise.h"

int main()
{
    int *values = device_samples(COUNT);
    cudaStream_t first, second;
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    affine<<<BLOCKS, THREADS, 0, first>>>(values, values, 2, 1);
    affine<<<BLOCKS, THREADS, 0, cudaStreamLegacy>>>(values, values, 3, 2);
    affine<<<BLOCKS, THREADS, 0, second>>>(values, values, 5, 3);
    print_device(values, COUNT);
    return 0;
}
