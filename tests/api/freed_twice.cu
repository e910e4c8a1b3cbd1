// expect: use-after-free
// Freed memory can be neither copied nor freed again.
#include "expect.h"

int main()
{
#ifndef FIXED
    int host, *device;
    OK(cudaMalloc(&device, 64 << 20));
    OK(cudaFree(device));
    FAILS(cudaErrorInvalidValue, cudaMemcpy(&host, device, 4, cudaMemcpyDeviceToHost));
    FAILS(cudaErrorInvalidValue, cudaFree(device)); // <- here
#endif
    return verdict();
}
