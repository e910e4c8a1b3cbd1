// expect: kernel-abort
// After an abort, the next wait and every later call fail, and none of those is a further finding.
#include "expect.h"

#include <cassert>

__global__ void fail()
{
    assert(threadIdx.x > 0); // <- here
}

int main()
{
#ifndef FIXED
    int host, *device;
    OK(cudaMalloc(&device, sizeof(int)));
    fail<<<1, 1>>>();
    OK(cudaGetLastError());
    EQUAL(cudaMemcpy(&host, device, sizeof(int), cudaMemcpyDeviceToHost), cudaErrorAssert);
    EQUAL(cudaGetLastError(), cudaErrorAssert);
    EQUAL(cudaDeviceSynchronize(), cudaErrorAssert);
    EQUAL(cudaMemset(device, 0, sizeof(int)), cudaErrorAssert);
    store<<<1, 1>>>(device, 1);
    EQUAL(cudaGetLastError(), cudaErrorAssert);
    EQUAL(cudaFree(device), cudaErrorAssert);
    puts(failures ? "wrong" : "ok");
    return failures;
#endif
    return verdict();
}
