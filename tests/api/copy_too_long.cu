// expect: out-of-bounds
// A copy and a fill that leave their allocations do nothing, and the gaps they leave are excused.
#include "expect.h"

__constant__ int small[2];

int main()
{
#ifndef FIXED
    int host[1024] = {}, *device;
    OK(cudaMalloc(&device, 1024));
    FAILS(cudaErrorInvalidValue, cudaMemcpy(device, host, 4096, cudaMemcpyDefault)); // <- here
    FAILS(cudaErrorInvalidValue, cudaMemset(device + 1, 0, 1024));
    FAILS(cudaErrorInvalidValue, cudaMemcpyToSymbol(small, host, 8, 4));
    fetch(device);
#endif
    return verdict();
}
