// Loads an image through the driver, and launches its kernel `k`, in the locale that the
// environment names.
//
//   load_and_launch IMAGE [BLOCKS]
#include <cuda.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments)
{
    setlocale(LC_ALL, "");
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr cell;
    float result = 0;
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxSetCurrent(context);
    cuMemAlloc(&cell, sizeof result);
    cuMemsetD32(cell, 0, 1);
    if (cuModuleLoad(&module, arguments[1]) || cuModuleGetFunction(&kernel, module, "k"))
        return 2;
    unsigned blocks = count > 2 ? strtoul(arguments[2], NULL, 10) : 1;
    cuLaunchKernel(kernel, blocks, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&cell}, NULL);
    cuMemcpyDtoH(&result, cell, sizeof result);
    printf("%g\n", result);
}
