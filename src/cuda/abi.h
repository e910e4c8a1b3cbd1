// The calls that NVIDIA's headers do not declare to C: those in nvcc's generated code, those of
// CUDA 12's runtime that 13 dropped or changed, and the profiler's, whose header ships separately.
//
// Where 12 and 13 use one name for different calls, 12's has the suffix _cuda12 here.
#pragma once

#include "runtime/status.h"

#include <cuda_runtime_api.h>

void **__cudaRegisterFatBinary(void *wrapper);
void __cudaRegisterFatBinaryEnd(void **handle);
void __cudaUnregisterFatBinary(void **handle);
char __cudaInitModule(void **handle);
// These three take further arguments, which repeat what the PTX says.
void __cudaRegisterFunction(void **handle, const void *host, const char *name);
void __cudaRegisterVar(void **handle, const void *host, const char *name);
void __cudaRegisterManagedVar(void **handle, void **host, const char *name);

cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *host);
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream);
cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared,
                                       cudaStream_t *stream);

cudaError_t cudaGetDeviceProperties_v2(void *properties, int device);
cudaError_t cudaRuntimeGetVersion_cuda12(int *version);

CUresult cuProfilerStart(void);
