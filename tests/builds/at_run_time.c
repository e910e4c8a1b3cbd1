// Builds a source file with NVRTC, and launches it through the driver.
//
//   at_run_time SOURCE OPTION...
#include <cuda.h>
#include <nvrtc.h>
#include <stdio.h>

int main(int count, const char **arguments)
{
    static char source[1 << 16], image[1 << 20];
    FILE *file = fopen(arguments[1], "r");
    if (!file || !fread(source, 1, sizeof source - 1, file))
        return 2;
    nvrtcProgram program;
    nvrtcCreateProgram(&program, source, arguments[1], 0, NULL, NULL);
    if (nvrtcCompileProgram(program, count - 2, arguments + 2))
        return 2;
    size_t cubin_bytes = 0;
    nvrtcGetCUBINSize(program, &cubin_bytes);
    cubin_bytes ? nvrtcGetCUBIN(program, image) : nvrtcGetPTX(program, image);

    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr total;
    float result = 0;
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxSetCurrent(context);
    cuModuleLoadData(&module, image);
    cuModuleGetFunction(&kernel, module, "add_up");
    cuMemAlloc(&total, sizeof result);
    cuMemsetD32(total, 0, 1);
    cuLaunchKernel(kernel, 4, 1, 1, 32, 1, 1, 0, NULL, (void *[]){&total}, NULL);
    cuMemcpyDtoH(&result, total, sizeof result);
    puts(result == 192 ? "ok" : "wrong");
}
