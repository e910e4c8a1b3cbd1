// expect: api-error
// says: the copy is wider than the CUDA array
// Each way to have a copy or a free of a CUDA array refused.
#include "expect.h"

int main()
{
#ifndef FIXED
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
    const cudaMemcpyKind in = cudaMemcpyHostToDevice, out = cudaMemcpyDeviceToHost;
    const cudaError_t invalid = cudaErrorInvalidValue;
    int host[64] = {};
    cudaArray_t array;
    OK(cudaMallocArray(&array, &format, 4, 4));
    FAILS(invalid, cudaMemcpy2DToArray(array, 4, 0, host, 16, 16, 2, in)); // <- here
    FAILS(invalid, cudaMemcpy2DToArray(array, 16, 0, host, 16, 4, 1, in));
    FAILS(invalid, cudaMemcpy2DToArray(array, 0, 1, host, 16, 16, 4, in));
    FAILS(cudaErrorInvalidMemcpyDirection, cudaMemcpy2DToArray(array, 0, 0, host, 16, 16, 4, out));
    FAILS(cudaErrorInvalidResourceHandle, cudaMemcpy2DToArray(nullptr, 0, 0, host, 16, 16, 4, in));
    FAILS(cudaErrorInvalidResourceHandle, cudaFreeArray((cudaArray_t)host));
    FAILS(invalid, cudaFree(array));

    cudaMemcpy3DParms copy = {};
    copy.srcPtr = copy.dstPtr = {host, 16, 4, 4};
    copy.dstArray = array;
    copy.extent = {4, 4, 1};
    copy.kind = in;
    FAILS(invalid, cudaMemcpy3D(&copy));
    OK(cudaFreeArray(array));
#endif
    return verdict();
}
