// expect: clean
// Versions, the device's properties and limits, errors and their names, and a reset.
#include "expect.h"

#include <cstring>

__device__ int counter = 7;

int attribute(cudaDeviceAttr which)
{
    int value = -1;
    OK(cudaDeviceGetAttribute(&value, which, 0));
    return value;
}

void properties()
{
    int count, version, device;
    OK(cudaGetDeviceCount(&count));
    EQUAL(count, 1);
    OK(cudaDriverGetVersion(&version));
    TRUE(version >= 13000);
    OK(cudaRuntimeGetVersion(&version));
    EQUAL(version / 1000, CUDART_VERSION / 1000);
    OK(cudaSetDevice(0));
    FAILS(cudaErrorInvalidDevice, cudaSetDevice(count));

    cudaDeviceProp all;
    FAILS(cudaErrorInvalidDevice, cudaGetDeviceProperties(&all, count));
    OK(cudaGetDeviceProperties(&all, 0));
    TRUE(all.name[0] && all.major >= 8 && all.totalGlobalMem > 0);
    EQUAL(all.warpSize, 32);
    EQUAL(all.sharedMemPerBlock, 48 << 10);
    EQUAL(all.maxThreadsDim[2], 64);
    EQUAL(all.maxGridSize[1], 65535);
    EQUAL(all.totalConstMem, 65536);
    EQUAL(all.multiProcessorCount, attribute(cudaDevAttrMultiProcessorCount));
    EQUAL(all.sharedMemPerBlockOptin, attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin));
    EQUAL(all.reservedSharedMemPerBlock, 1024);
    EQUAL(all.memoryPoolsSupported, 1);
    TRUE(attribute(cudaDevAttrClockRate) > 0);
    FAILS(cudaErrorInvalidValue, cudaDeviceGetAttribute(&version, (cudaDeviceAttr)9999, 0));

    char id[32];
    OK(cudaDeviceGetPCIBusId(id, sizeof id, 0));
    OK(cudaDeviceGetByPCIBusId(&device, id));
    EQUAL(device, 0);
}

void settings()
{
    size_t value;
    OK(cudaDeviceGetLimit(&value, cudaLimitMallocHeapSize));
    EQUAL(value, 8 << 20);
    OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
    OK(cudaDeviceGetLimit(&value, cudaLimitMallocHeapSize));
    EQUAL(value, 16 << 20);

    cudaFuncCache cache;
    OK(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
    OK(cudaDeviceGetCacheConfig(&cache));
    EQUAL(cache, cudaFuncCachePreferL1);

    unsigned flags;
    OK(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
    OK(cudaGetDeviceFlags(&flags));
    EQUAL(flags, cudaDeviceScheduleBlockingSync | cudaDeviceMapHost);
}

void errors()
{
    TRUE(!strcmp(cudaGetErrorName(cudaErrorInvalidPitchValue), "cudaErrorInvalidPitchValue"));
    TRUE(!strcmp(cudaGetErrorString(cudaSuccess), "no error"));
    TRUE(!strcmp(cudaGetErrorString(cudaErrorMemoryAllocation), "out of memory"));
    TRUE(!strcmp(cudaGetErrorString(cudaErrorInvalidDeviceFunction), "invalid device function"));
    TRUE(!strcmp(cudaGetErrorName((cudaError_t)998), "unrecognized error code"));

    // A success leaves the last error alone, and so does a look at it.
    EQUAL(cudaSetDevice(-1), cudaErrorInvalidDevice);
    OK(cudaDeviceSynchronize());
    FAILS(cudaErrorInvalidDevice, cudaPeekAtLastError());
}

void reset()
{
    int *memory, value = 8;
    OK(cudaMalloc(&memory, 4));
    OK(cudaMemcpyToSymbol(counter, &value, sizeof value));
    OK(cudaDeviceReset());

    cudaPointerAttributes facts;
    OK(cudaPointerGetAttributes(&facts, memory));
    EQUAL(facts.type, cudaMemoryTypeUnregistered);
    OK(cudaMemcpyFromSymbol(&value, counter, sizeof value));
    EQUAL(value, 7);
}

int main()
{
    properties();
    settings();
    errors();
    reset();
    return verdict();
}
