// expect: api-error
// Each way to have a launch, copy, fill or free refused, with its error and with nothing that
// follows from it.
#include "expect.h"

#define LAUNCH(...) (store<<<__VA_ARGS__>>>(device, 1), cudaPeekAtLastError())

__device__ int variable;

void refuse_launches(int *device)
{
    FAILS(cudaErrorInvalidValue, LAUNCH(1, 1025)); // <- here
    FAILS(cudaErrorInvalidValue, LAUNCH(0, 1));
    FAILS(cudaErrorInvalidValue, LAUNCH(1, dim3(1, 1, 65)));
    FAILS(cudaErrorInvalidValue, LAUNCH(dim3(1, 65536), 1));
    FAILS(cudaErrorInvalidValue, LAUNCH(1, 1, 49 << 10));
    FAILS(cudaErrorInvalidValue, LAUNCH(1, 1, 1 << 20));

    int value = 1;
    void *arguments[] = {&device, &value};
    FAILS(cudaErrorCooperativeLaunchTooLarge,
          cudaLaunchCooperativeKernel(store, 9999, 1024, arguments));
    FAILS(cudaErrorInvalidResourceHandle,
          cudaLaunchKernel((void *)refuse_launches, 1, 1, arguments));
    fetch(device);
}

void refuse_copies(int *device)
{
    int host[8] = {};
    FAILS(cudaErrorInvalidValue, cudaMemcpy(host, device, 4, cudaMemcpyHostToDevice));
    FAILS(cudaErrorInvalidValue, cudaMemcpy(device, host, 4, cudaMemcpyDeviceToHost));
    FAILS(cudaErrorInvalidValue, cudaMemcpy(&device, host, 4, cudaMemcpyHostToDevice));
    FAILS(cudaErrorInvalidValue, cudaMemcpy(device, nullptr, 4, cudaMemcpyHostToDevice));
    FAILS(cudaErrorInvalidMemcpyDirection, cudaMemcpy(device, host, 4, (cudaMemcpyKind)7));
    FAILS(cudaErrorInvalidPitchValue, cudaMemcpy2D(device, 8, host, 4, 8, 2, cudaMemcpyDefault));
    FAILS(cudaErrorInvalidSymbol, cudaMemcpyToSymbol("variable", host, 4));
    FAILS(cudaErrorInvalidMemcpyDirection,
          cudaMemcpyToSymbol(variable, host, 4, 0, cudaMemcpyDeviceToHost));
    FAILS(cudaErrorInvalidValue, cudaMemset(host, 0, 4));
    FAILS(cudaErrorInvalidValue, cudaMemset2D(device, 4, 0, 8, 2));
}

void refuse_frees(int *device)
{
    int host, *pinned;
    OK(cudaMallocHost(&pinned, 4));
    FAILS(cudaErrorInvalidValue, cudaFree(&host));
    FAILS(cudaErrorInvalidValue, cudaFree(device + 1));
    FAILS(cudaErrorInvalidValue, cudaFree(pinned));
    FAILS(cudaErrorInvalidValue, cudaFreeHost(device));
    FAILS(cudaErrorHostMemoryNotRegistered, cudaHostUnregister(&host));
}

int main()
{
#ifndef FIXED
    int *device;
    OK(cudaMalloc(&device, 64));
    refuse_launches(device);
    refuse_copies(device);
    refuse_frees(device);
#endif
    return verdict();
}
