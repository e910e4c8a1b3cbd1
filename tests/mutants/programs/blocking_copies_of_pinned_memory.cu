// Copies and fills of pinned memory that block the host, which reuses the buffer at once.
#include "elementwise.h"

int main()
{
    int *host = fill_with_samples(pinned_zeros(COUNT), COUNT);
    int *left = device_zeros(COUNT), *right = device_zeros(COUNT);
    cudaMemcpy(left, host, BYTES, cudaMemcpyHostToDevice);
    fill_with_samples(host, COUNT, COUNT);
    cudaMemset(host, 0, BYTES / 2);
    host[0] = 7;
    cudaMemcpy(right, host, BYTES, cudaMemcpyHostToDevice);
    add<<<BLOCKS, THREADS>>>(left, left, right);
    cudaMemcpy(host, left, BYTES, cudaMemcpyDeviceToHost);
    print(host, COUNT);
    return 0;
}
