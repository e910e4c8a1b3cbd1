// expect: clean
// The driver's calls: finding them, contexts, modules and the linker, launches, copies and fills.
#include "expect.h"

#include <cstring>

#define HEADER ".version 7.0\n.target sm_80\n.address_size 64\n"

char caller_ptx[] = HEADER R"(
.extern .func (.param .u32 result) scaled(.param .u32 value);
.visible .entry scale(.param .u32 value, .param .u64 out)
{
    .reg .u32 %r; .reg .u64 %p;
    .param .u32 given; .param .u32 taken;
    ld.param.u32 %r, [value];
    st.param.u32 [given], %r;
    call (taken), scaled, (given);
    ld.param.u32 %r, [taken];
    ld.param.u64 %p, [out];
    st.u32 [%p], %r;
    ret;
})";

char callee_ptx[] = HEADER R"(
.visible .global .u32 factor = 3;
.visible .func (.param .u32 result) scaled(.param .u32 value)
{
    .reg .u32 %r, %f;
    ld.param.u32 %r, [value];
    ld.global.u32 %f, [factor];
    mul.lo.u32 %r, %r, %f;
    st.param.u32 [result], %r;
    ret;
})";

CUdeviceptr memory;

int word(int index)
{
    int value;
    OK(DRIVER(cuMemcpyDtoH)(&value, memory + 4 * index, 4));
    return value;
}

void *look_up(const char *name, int release, int flags, CUdriverProcAddressQueryResult expected)
{
    void *function;
    CUdriverProcAddressQueryResult outcome;
    OK(DRIVER(cuGetProcAddress)(name, &function, release, flags, &outcome));
    EQUAL(outcome, expected);
    return function;
}

void lookups()
{
    auto found = CU_GET_PROC_ADDRESS_SUCCESS;
    TRUE(look_up("cuCtxCreate", 11000, 0, found) != look_up("cuCtxCreate", 13000, 0, found));
    TRUE(look_up("cuMemAlloc", 11000, 0, found) == look_up("cuMemAlloc", 13000, 2, found));
    TRUE(look_up("cuMemcpyHtoD", 13000, 0, found) != look_up("cuMemcpyHtoD", 13000, 2, found));
    TRUE(look_up("cuGraphLaunch", 13000, 0, found));
    TRUE(!look_up("cuMemAllocAsync", 11000, 0, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT));
    TRUE(!look_up("cuNothing", 13000, 0, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND));

    const char *name;
    OK(DRIVER(cuGetErrorName)(CUDA_ERROR_NOT_FOUND, &name));
    TRUE(!strcmp(name, "CUDA_ERROR_NOT_FOUND"));
    EQUAL(DRIVER(cuGetErrorString)((CUresult)998, &name), CUDA_ERROR_INVALID_VALUE);
}

void copies_and_fills()
{
    EQUAL(DRIVER(cuMemAlloc)(&memory, 0), CUDA_ERROR_INVALID_VALUE);
    OK(DRIVER(cuMemAlloc)(&memory, 64));
    OK(DRIVER(cuMemsetD32)(memory, 0x01020304, 16));
    OK(DRIVER(cuMemsetD2D16Async)(memory + 16, 16, 0x0506, 1, 2, nullptr));
    EQUAL(word(8), 0x01020506);
    EQUAL(word(12), 0x01020304);

    int column[2] = {7, 8};
    CUDA_MEMCPY2D copy = {};
    copy.srcMemoryType = CU_MEMORYTYPE_HOST;
    copy.srcHost = column;
    copy.srcPitch = copy.WidthInBytes = copy.dstXInBytes = 4;
    copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.dstDevice = memory;
    copy.dstPitch = 16;
    copy.dstY = copy.Height = 2;
    OK(DRIVER(cuMemcpy2DUnaligned)(&copy));
    EQUAL(word(13), 8);

    CUdeviceptr base;
    size_t size;
    OK(DRIVER(cuMemGetAddressRange)(&base, &size, memory + 9));
    TRUE(base == memory && size == 64);
    EQUAL(DRIVER(cuPointerGetAttribute)(&base, CU_POINTER_ATTRIBUTE_CONTEXT, (CUdeviceptr)&size),
          CUDA_ERROR_INVALID_VALUE);
}

void use_module(const void *image)
{
    CUmodule module;
    CUfunction scale;
    CUdeviceptr factor;
    EQUAL(DRIVER(cuModuleLoad)(&module, "no such file"), CUDA_ERROR_FILE_NOT_FOUND);
    OK(DRIVER(cuModuleLoadData)(&module, image));
    EQUAL(DRIVER(cuModuleGetFunction)(&scale, module, "other"), CUDA_ERROR_NOT_FOUND);
    OK(DRIVER(cuModuleGetFunction)(&scale, module, "scale"));
    OK(DRIVER(cuModuleGetGlobal)(&factor, nullptr, module, "factor"));
    OK(DRIVER(cuMemsetD32)(factor, 5, 1));

    struct {
        int value;
        CUdeviceptr out;
    } packed = {6, memory};
    size_t size = sizeof packed;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    OK(DRIVER(cuLaunchKernel)(scale, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
    EQUAL(word(0), 30);

    int grid, block;
    OK(DRIVER(cuOccupancyMaxPotentialBlockSize)(&grid, &block, scale, nullptr, 0, 300));
    EQUAL(block, 256);
    OK(DRIVER(cuModuleUnload)(module));
}

void use_library(const void *image)
{
    CUlibrary library;
    CUkernel kernel;
    unsigned count;
    OK(DRIVER(cuLibraryLoadData)(&library, image, nullptr, nullptr, 0, nullptr, nullptr, 0));
    OK(DRIVER(cuLibraryGetKernelCount)(&count, library));
    EQUAL(count, 1);
    OK(DRIVER(cuLibraryGetKernel)(&kernel, library, "scale"));

    int value = 7;
    void *arguments[] = {&value, &memory};
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1};
    OK(DRIVER(cuLaunchKernelEx)(&config, (CUfunction)kernel, arguments, nullptr));
    EQUAL(word(0), 21);
    OK(DRIVER(cuLibraryUnload)(library));
}

void link_and_run()
{
    CUlinkState link;
    void *image;
    size_t size;
    OK(DRIVER(cuLinkCreate)(0, nullptr, nullptr, &link));
    for (char *ptx : {caller_ptx, callee_ptx})
        OK(DRIVER(cuLinkAddData)(link, CU_JIT_INPUT_PTX, ptx, strlen(ptx) + 1, "", 0, 0, 0));
    OK(DRIVER(cuLinkComplete)(link, &image, &size));
    use_module(image);
    use_library(image);
    OK(DRIVER(cuLinkDestroy)(link));
}

int main()
{
    CUcontext own, current;
    lookups();
    OK(DRIVER(cuCtxCreate)(&own, nullptr, 0, 0));
    copies_and_fills();
    link_and_run();

    // Looking a call up may itself make a context current.
    auto pop = DRIVER(cuCtxPopCurrent);
    auto allocate = DRIVER(cuMemAlloc);
    OK(pop(&current));
    EQUAL(current, own);
    while (pop(nullptr) == CUDA_SUCCESS) {
    }
    EQUAL(allocate(&memory, 4), CUDA_ERROR_INVALID_CONTEXT);
    OK(DRIVER(cuCtxDestroy)(own));
    return verdict();
}
