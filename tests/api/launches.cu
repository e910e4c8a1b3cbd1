// expect: clean
// The runtime's ways to launch a kernel, its attributes and its occupancy.
#include "expect.h"

#include <cstring>

struct Odd {
    char small;
    double large;
};

extern "C" __global__ void add(char a, Odd b, short c, int *sum)
{
    *sum = a + b.small + (int)b.large + c;
}

__global__ void __launch_bounds__(256) use_shared(int *out, int last)
{
    __shared__ int fixed[256];
    extern __shared__ int dynamic[];
    fixed[threadIdx.x] = 2;
    dynamic[last - threadIdx.x] = 3;
    __syncthreads();
    if (threadIdx.x == 0)
        *out = fixed[last % blockDim.x] * dynamic[last];
}

int *result;

int launch_inside_arguments()
{
    store<<<1, 1>>>(result, 4);
    return fetch(result);
}

void forms()
{
    char a = 1;
    Odd b = {2, 3};
    short c = 10;
    void *arguments[] = {&a, &b, &c, &result};
    add<<<1, 1>>>(a, b, launch_inside_arguments(), result);
    EQUAL(fetch(result), 10);
    OK(cudaLaunchKernel(add, 1, 1, arguments));
    EQUAL(fetch(result), 16);
    c++;
    OK(cudaLaunchCooperativeKernel(add, 1, 1, arguments));
    EQUAL(fetch(result), 17);

    cudaLaunchAttribute cooperative = {};
    cooperative.id = cudaLaunchAttributeCooperative;
    cooperative.val.cooperative = 1;
    cudaLaunchConfig_t config = {1, 1, 0, cudaStreamPerThread, &cooperative, 1};
    OK(cudaLaunchKernelEx(&config, add, a, b, 12, result));
    EQUAL(fetch(result), 18);

    cudaKernel_t kernel;
    c = 13;
    OK(cudaGetKernel(&kernel, add));
    OK(cudaLaunchKernel((const void *)kernel, 1, 1, arguments, 0, 0));
    EQUAL(fetch(result), 19);
}

void attributes()
{
    const char *name;
    size_t offset, size;
    OK(cudaFuncGetName(&name, (const void *)add));
    TRUE(!strcmp(name, "add"));
    OK(cudaFuncGetParamInfo((const void *)add, 1, &offset, &size));
    TRUE(offset == 8 && size == 16);

    cudaFuncAttributes facts;
    OK(cudaFuncGetAttributes(&facts, use_shared));
    EQUAL(facts.sharedSizeBytes, 1024);
    EQUAL(facts.maxThreadsPerBlock, 256);
    EQUAL(facts.maxDynamicSharedSizeBytes, 47 << 10);
    auto limit = cudaFuncAttributeMaxDynamicSharedMemorySize;
    FAILS(cudaErrorInvalidValue, cudaFuncSetAttribute(use_shared, limit, 1 << 20));
    OK(cudaFuncSetAttribute(use_shared, limit, 96 << 10));
    OK(cudaFuncSetCacheConfig(use_shared, cudaFuncCachePreferShared));
    use_shared<<<1, 256, 96 << 10>>>(result, (24 << 10) - 1);
    EQUAL(fetch(result), 6);
}

void occupancy()
{
    int blocks, grid, threads, multiprocessors;
    size_t shared;
    OK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, store, 256, 0));
    EQUAL(blocks, 8);
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, store, 32, 0));
    EQUAL(blocks, 32);
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, store, 32, 100 << 10));
    EQUAL(blocks, 0);
    OK(cudaOccupancyMaxPotentialBlockSize(&grid, &threads, store));
    TRUE(threads == 1024 && grid == 2 * multiprocessors);
    OK(cudaOccupancyAvailableDynamicSMemPerBlock(&shared, store, 8, 256));
    TRUE(shared > 16 << 10 && shared < 32 << 10);
}

int main()
{
    OK(cudaMalloc(&result, sizeof(int)));
    forms();
    attributes();
    occupancy();
    return verdict();
}
