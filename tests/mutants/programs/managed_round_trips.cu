// The host and kernels take turns at managed memory, with cudaDeviceSynchronize between them.
#include "elementwise.h"

int main()
{
    int *values = fill_with_samples(managed_zeros(COUNT), COUNT);
    cudaStream_t stream = non_blocking_stream();
    affine<<<BLOCKS, THREADS>>>(values, values, 2, 1);
    cudaDeviceSynchronize();
    for (int i = 0; i < COUNT; i++)
        values[i] += i;
    affine<<<BLOCKS, THREADS, 0, stream>>>(values, values, 3, 2);
    cudaDeviceSynchronize();
    print(values, COUNT);
    return 0;
}
