// The calls that ask about a kernel or change its attributes, and the occupancy calculator.
#include "cuda/api.h"

#include "cuda/handle.h"
#include "model/race/stamp.h"
#include "runtime/kernel.h"

// PTX does not say how many registers a kernel needs. This many never limit a launch.
enum { REGISTERS_PER_THREAD = 32 };

static Function *prepared(const void *handle)
{
    Function *function = handle_function(handle);
    return function ? kernel_prepare(function) : NULL;
}

// --- Attributes

CUresult api_cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction handle)
{
    const Function *function = prepared(handle);
    if (!function)
        return CUDA_ERROR_INVALID_HANDLE;
    const int64_t values[CU_FUNC_ATTRIBUTE_MAX] = {
        [CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = kernel_max_threads(function),
        [CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] = function->traits->static_shared,
        [CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES] = module_constant_bytes(function->module),
        [CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES] = function->traits->local_bytes,
        [CU_FUNC_ATTRIBUTE_NUM_REGS] = REGISTERS_PER_THREAD,
        [CU_FUNC_ATTRIBUTE_PTX_VERSION] = function->kernel->module->target,
        [CU_FUNC_ATTRIBUTE_BINARY_VERSION] = model_chosen()->target,
        [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = function->dynamic_shared_limit,
        [CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = function->shared_carveout,
        [CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET] = function->kernel->needs_cluster,
        [CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH] = function->cluster[0],
        [CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT] = function->cluster[1],
        [CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH] = function->cluster[2],
        [CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED] = function->allows_large_clusters,
    };
    return attribute < COUNT_OF(values) ? ANSWER(value, values[attribute])
                                        : CUDA_ERROR_INVALID_VALUE;
}

static Status set_cluster_attribute(Function *function, CUfunction_attribute attribute, int value)
{
    uint32_t axis = attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH;
    if (axis < AXES && *function->kernel->cluster)
        return CUDA_ERROR_NOT_PERMITTED;
    if (axis < AXES && value >= 0)
        function->cluster[axis] = value;
    else if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)
        function->allows_large_clusters = value;
    else if (attribute != CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE)
        return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

CUresult api_cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value)
{
    Function *function = prepared(handle);
    if (!function)
        return CUDA_ERROR_INVALID_HANDLE;
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0 &&
        value + function->traits->static_shared <= model_chosen()->shared_opt_in)
        function->dynamic_shared_limit = value;
    else if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT &&
             value >= CU_SHAREDMEM_CARVEOUT_DEFAULT && value <= CU_SHAREDMEM_CARVEOUT_MAX_SHARED)
        function->shared_carveout = value;
    else
        return set_cluster_attribute(function, attribute, value);
    return CUDA_SUCCESS;
}

static Status check_preference(CUfunction handle, unsigned preference, unsigned last)
{
    if (!handle_function(handle))
        return CUDA_ERROR_INVALID_HANDLE;
    return preference <= last ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// Only cuLaunch and cuLaunchGrid use this shape, and are unsupported. PyCUDA sets it anyway.
CUresult api_cuFuncSetBlockShape(CUfunction handle, UNUSED int x, UNUSED int y, UNUSED int z)
{
    return handle_function(handle) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult api_cuFuncSetCacheConfig(CUfunction handle, CUfunc_cache config)
{
    return check_preference(handle, config, CU_FUNC_CACHE_PREFER_EQUAL);
}

CUresult api_cuFuncSetSharedMemConfig(CUfunction handle, CUsharedconfig config)
{
    return check_preference(handle, config, CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE);
}

CUresult api_cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel,
                                  CUdevice device)
{
    if (api_check_device(device))
        return CUDA_ERROR_INVALID_DEVICE;
    ON_DEVICE(device_at(device));
    return api_cuFuncGetAttribute(value, attribute, (CUfunction)kernel);
}

CUresult api_cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                                  CUdevice device)
{
    if (api_check_device(device))
        return CUDA_ERROR_INVALID_DEVICE;
    ON_DEVICE(device_at(device));
    return api_cuFuncSetAttribute((CUfunction)kernel, attribute, value);
}

CUresult api_cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache config, CUdevice device)
{
    return api_check_device(device) ?: (Status)api_cuFuncSetCacheConfig((CUfunction)kernel, config);
}

// --- Queries

CUresult api_cuFuncGetModule(CUmodule *module, CUfunction handle)
{
    const Function *function = handle_function(handle);
    if (!function)
        return CUDA_ERROR_INVALID_HANDLE;
    const void *context = handle_context(function->module);
    return ANSWER(module, handle_add(HANDLE_MODULE, function->module, context));
}

CUresult api_cuFuncGetName(const char **name, CUfunction handle)
{
    const Function *function = handle_function(handle);
    return function ? ANSWER(name, function->name) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult api_cuFuncGetParamInfo(CUfunction handle, size_t index, size_t *offset, size_t *size)
{
    const Function *function = prepared(handle);
    if (!function)
        return CUDA_ERROR_INVALID_HANDLE;
    if (index >= arrlenu(function->kernel->parameters))
        return CUDA_ERROR_INVALID_VALUE;
    (void)ANSWER(size, function->kernel->parameters[index]->size);
    return ANSWER(offset, function->kernel->parameters[index]->offset);
}

CUresult api_cuFuncIsLoaded(CUfunctionLoadingState *state, CUfunction handle)
{
    const Function *function = handle_function(handle);
    if (!function)
        return CUDA_ERROR_INVALID_HANDLE;
    return ANSWER(state, function->traits ? CU_FUNCTION_LOADING_STATE_LOADED
                                          : CU_FUNCTION_LOADING_STATE_UNLOADED);
}

CUresult api_cuFuncLoad(CUfunction handle)
{
    return prepared(handle) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

// --- Occupancy. The only flag is about caching, and makes no difference here.

CUresult api_cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction handle,
                                                                  int threads, size_t shared,
                                                                  unsigned flags)
{
    const Function *function = prepared(handle);
    if (!function)
        return CUDA_ERROR_INVALID_HANDLE;
    if (threads <= 0 || flags > CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE)
        return CUDA_ERROR_INVALID_VALUE;
    return ANSWER(blocks, kernel_occupancy(function, threads, shared));
}

CUresult api_cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction handle,
                                                         int threads, size_t shared)
{
    return api_cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, handle, threads, shared,
                                                                    0);
}

CUresult api_cuOccupancyMaxPotentialBlockSizeWithFlags(int *grid, int *block, CUfunction handle,
                                                       CUoccupancyB2DSize shared_for, size_t shared,
                                                       int limit, unsigned flags)
{
    const Function *function = prepared(handle);
    if (!function)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!grid || !block || limit < 0 || flags > CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE)
        return CUDA_ERROR_INVALID_VALUE;

    // Of the limit and the warp multiples below it, finds the largest that runs the most threads.
    int threads = MIN(limit ?: INT32_MAX, (int)kernel_max_threads(function));
    *grid = *block = 0;
    for (; threads > 0; threads = ROUND_UP(threads, WARP_SIZE) - WARP_SIZE) {
        int blocks = model_chosen()->multiprocessors *
                     kernel_occupancy(function, threads, shared_for ? shared_for(threads) : shared);
        if (blocks * threads > *grid * *block) {
            *grid = blocks;
            *block = threads;
        }
    }
    return CUDA_SUCCESS;
}

CUresult api_cuOccupancyMaxPotentialBlockSize(int *grid, int *block, CUfunction handle,
                                              CUoccupancyB2DSize shared_for, size_t shared,
                                              int limit)
{
    return api_cuOccupancyMaxPotentialBlockSizeWithFlags(grid, block, handle, shared_for, shared,
                                                         limit, 0);
}

static int resident_blocks(const Function *function, const CUlaunchConfig *config)
{
    uint64_t threads = dim3_volume((Dim3){config->blockDimX, config->blockDimY, config->blockDimZ});
    return (int)(model_chosen()->multiprocessors *
                 kernel_occupancy(function, MAX(threads, 1), config->sharedMemBytes));
}

CUresult api_cuOccupancyMaxActiveClusters(int *clusters, CUfunction handle,
                                          const CUlaunchConfig *config)
{
    Function *function = prepared(handle);
    if (!function)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!config)
        return CUDA_ERROR_INVALID_VALUE;
    uint64_t blocks = dim3_volume(launching_cluster(&(LaunchRequest){
        function, .attributes = config->attrs, .attribute_count = config->numAttrs}));
    if (!blocks || blocks > kernel_max_cluster(function))
        return CUDA_ERROR_INVALID_CLUSTER_SIZE;
    return ANSWER(clusters, resident_blocks(function, config) / blocks);
}

CUresult api_cuOccupancyMaxPotentialClusterSize(int *blocks, CUfunction handle,
                                                const CUlaunchConfig *config)
{
    Function *function = prepared(handle);
    if (!function)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!config)
        return CUDA_ERROR_INVALID_VALUE;
    uint64_t required = dim3_volume(launching_cluster(&(LaunchRequest){.function = function}));
    return ANSWER(blocks,
                  resident_blocks(function, config) ? required ?: kernel_max_cluster(function) : 0);
}

CUresult api_cuOccupancyAvailableDynamicSMemPerBlock(size_t *shared, CUfunction handle, int blocks,
                                                     int threads)
{
    const Function *function = prepared(handle);
    if (!function)
        return CUDA_ERROR_INVALID_HANDLE;
    if (blocks <= 0 || threads <= 0 || kernel_occupancy(function, threads, 0) < (unsigned)blocks)
        return CUDA_ERROR_INVALID_VALUE;
    size_t bytes = function->dynamic_shared_limit;
    while (kernel_occupancy(function, threads, bytes) < (unsigned)blocks)
        bytes--;
    return ANSWER(shared, bytes);
}
