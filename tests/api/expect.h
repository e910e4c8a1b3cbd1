// Checks that the programs here share. Each failure prints its line and spoils the verdict.
#pragma once

#include <cstdio>
#include <cuda.h>

inline int failures;

inline void expect_equal(long long got, long long wanted, const char *text, int line)
{
    if (got == wanted)
        return;
    printf("line %d: %s is %lld, not %lld\n", line, text, got, wanted);
    failures++;
}

#define EQUAL(got, wanted) expect_equal((long long)(got), (long long)(wanted), #got, __LINE__)
#define TRUE(...) expect_equal(bool(__VA_ARGS__), true, #__VA_ARGS__, __LINE__)
#define OK(...) expect_equal((__VA_ARGS__), 0, #__VA_ARGS__, __LINE__)

// A runtime call that fails, and leaves its error as the last one, once.
#define FAILS(error, ...)                                        \
    (expect_equal((__VA_ARGS__), error, #__VA_ARGS__, __LINE__), \
     expect_equal(cudaGetLastError(), error, "the last error", __LINE__), OK(cudaGetLastError()))

// A driver call, looked up through the runtime so that the program need not link with the driver.
#define DRIVER(name) ((decltype(&name))driver_function(#name))

inline void *driver_function(const char *name)
{
    void *function = nullptr;
    OK(cudaGetDriverEntryPointByVersion(name, &function, CUDA_VERSION, cudaEnableDefault));
    return function;
}

template <class T> T fetch(const T *pointer)
{
    T value{};
    OK(cudaMemcpy(&value, pointer, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

static __global__ void store(int *where, int value)
{
    where[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

// Every run needs a launch, so this makes one.
inline int verdict()
{
    int *result;
    OK(cudaMalloc(&result, sizeof(int)));
    store<<<1, 1>>>(result, 1);
    EQUAL(fetch(result), 1);
    OK(cudaFree(result));
    OK(cudaGetLastError());
    puts(failures ? "wrong" : "ok");
    return failures != 0;
}
