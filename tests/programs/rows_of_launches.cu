// Many small launches and allocations. It uses the driver API, so that the interposer can be tested
// in front of the CPU engine. Usage: rows_of_launches PTX MISTAKE
enum { CHUNK = 256, CHUNKS = 300, FAULTY = 290 };

#ifdef KERNELS
extern "C" __global__ void bump(int *x, int shift)
{
    x[(int)threadIdx.x + shift]++;
}

extern "C" __global__ void fill(int *x, int shift)
{
    x[threadIdx.x + shift] = 1;
}

extern "C" __global__ void copy(const int *from, int *to, int count, int shift)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        to[i] = *(const int *)((const char *)&from[i] + shift) + 1;
}
#else
#include <cuda.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

static CUfunction bump, fill, copy;
static const char *mistake;

static bool makes(const char *name)
{
    return !strcmp(mistake, name);
}

static void launch(CUfunction kernel, CUdeviceptr x, int shift, CUstream stream = nullptr)
{
    void *arguments[] = {&x, &shift};
    cuLaunchKernel(kernel, 1, 1, 1, CHUNK, 1, 1, 0, stream, arguments, nullptr);
}

static bool holds(CUdeviceptr x, size_t count, int value)
{
    std::vector<int> got(count);
    cuMemcpyDtoH(got.data(), x, count * sizeof(int));
    return (size_t)std::count(got.begin(), got.end(), value) == count;
}

static bool work_on_chunks()
{
    CUstream streams[4];
    for (CUstream &stream : streams)
        cuStreamCreate(&stream, 0);
    CUdeviceptr x;
    cuMemAlloc(&x, CHUNKS * CHUNK * sizeof(int));
    for (int i = 0; i < CHUNKS; i++)
        if (i != FAULTY || !makes("gap"))
            launch(fill, x + i * CHUNK * sizeof(int), 0, streams[i % 4]);
    cuCtxSynchronize();
    for (int i = 0; i < CHUNKS; i++) {
        int shift = makes("overlap") && i == FAULTY ? -1 : 0;
        shift += i == CHUNKS - 1 && !strncmp(mistake, "overrun", strlen("overrun"));
        launch(bump, x + i * CHUNK * sizeof(int), shift, streams[i % 4]);
    }
    if (makes("overrun_then_quit"))
        std::_Exit(0);
    return makes("overrun_at_exit") || holds(x, CHUNKS * CHUNK, 2);
}

static bool allocate_over_and_over()
{
    enum { ROUNDS = 1400 }; // more than the quarantine holds
    std::vector<CUdeviceptr> all(ROUNDS);
    for (CUdeviceptr &x : all) {
        bool is_last = &x == &all.back();
        cuMemAlloc(&x, CHUNK * sizeof(int));
        if (!is_last || !makes("uncleared"))
            cuMemsetD32(x, 0, CHUNK);
        if (is_last) {
            launch(bump, makes("stale") ? all[ROUNDS - 500] : x, 0);
            if (!holds(x, CHUNK, 1))
                return false;
        }
        cuMemFree(x);
    }
    return std::count(all.begin(), all.end(), all[0]) == 2;
}

// With no mistake, the bounds are proven before the launch.
static bool copy_with_many_threads()
{
    enum { COUNT = 20000 };
    CUdeviceptr from, to;
    cuMemAlloc(&from, (COUNT + 2) * sizeof(int));
    cuMemAlloc(&to, COUNT * sizeof(int));
    cuMemsetD32(from, 6, makes("unset_source") ? COUNT / 2 : COUNT + 2);
    int count = COUNT + makes("one_too_many") - makes("too_few") * CHUNK;
    int shift = makes("misaligned") ? 2 : makes("before_start") ? -4 : 4;
    void *arguments[] = {&from, &to, &count, &shift};
    cuLaunchKernel(copy, COUNT / CHUNK + 1, 1, 1, CHUNK, 1, 1, 0, nullptr, arguments, nullptr);
    return holds(to, COUNT, 7);
}

int main(int, char **words)
{
    CUcontext context;
    CUmodule module;
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxSetCurrent(context);
    cuModuleLoad(&module, words[1]);
    cuModuleGetFunction(&bump, module, "bump");
    cuModuleGetFunction(&fill, module, "fill");
    cuModuleGetFunction(&copy, module, "copy");
    mistake = words[2];
    bool is_right = copy_with_many_threads();
    is_right &= allocate_over_and_over();
    puts(work_on_chunks() && is_right ? "ok" : "wrong");
}
#endif
