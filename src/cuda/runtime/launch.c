// The runtime's launches, <<< >>> among them, and its calls on kernels, streams and events whose
// arguments differ from the driver's.
#include "cuda/api.h"

#include "cuda/handle.h"
#include "cuda/launch.h"

typedef struct {
    dim3 grid, block;
    size_t shared;
    cudaStream_t stream;
} Configuration;

// A stack, because evaluating one launch's arguments may launch another kernel.
static _Thread_local Configuration *configurations;

unsigned api___cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream)
{
    arrput(configurations, ((Configuration){grid, block, shared, stream}));
    return cudaSuccess;
}

cudaError_t api___cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared,
                                           cudaStream_t *stream)
{
    if (arrlen(configurations) == 0)
        return cudaErrorMissingConfiguration;
    Configuration top = arrpop(configurations);
    *grid = top.grid;
    *block = top.block;
    *shared = top.shared;
    *stream = top.stream;
    return cudaSuccess;
}

static LaunchRequest request_for(dim3 grid, dim3 block, size_t shared, void **arguments)
{
    return (LaunchRequest){.grid = {grid.x, grid.y, grid.z},
                           .block = {block.x, block.y, block.z},
                           .dynamic_shared = shared,
                           .arguments = arguments};
}

cudaError_t api_cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                                 size_t shared, cudaStream_t stream)
{
    return engine->launch(request_for(grid, block, shared, arguments), function, stream);
}

cudaError_t api_cudaLaunchCooperativeKernel(const void *function, dim3 grid, dim3 block,
                                            void **arguments, size_t shared, cudaStream_t stream)
{
    LaunchRequest request = request_for(grid, block, shared, arguments);
    request.cooperative = true;
    return engine->launch(request, function, stream);
}

cudaError_t api_cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *function,
                                    void **arguments)
{
    _Static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute), "laid out alike");
    if (!config)
        return cudaErrorInvalidValue;
    LaunchRequest request =
        request_for(config->gridDim, config->blockDim, config->dynamicSmemBytes, arguments);
    launch_apply_attributes(&request, (const CUlaunchAttribute *)config->attrs, config->numAttrs);
    return engine->launch(request, function, config->stream);
}

// --- Kernels

cudaError_t api_cudaGetKernel(cudaKernel_t *kernel, const void *host)
{
    Function *function = handle_function(host);
    return function ? ANSWER(kernel, handle_add(HANDLE_FUNCTION, function, NULL))
                    : CUDA_ERROR_INVALID_HANDLE;
}

static int attribute_of(const void *function, CUfunction_attribute attribute)
{
    int value = 0;
    api_cuFuncGetAttribute(&value, attribute, (CUfunction)function);
    return value;
}

cudaError_t api_cudaFuncGetAttributes(struct cudaFuncAttributes *result, const void *function)
{
    if (!handle_function(function))
        return cudaErrorInvalidResourceHandle;
#define GET(name) attribute_of(function, CU_FUNC_ATTRIBUTE_##name)
    struct cudaFuncAttributes attributes = {
        .sharedSizeBytes = GET(SHARED_SIZE_BYTES),
        .constSizeBytes = GET(CONST_SIZE_BYTES),
        .localSizeBytes = GET(LOCAL_SIZE_BYTES),
        .maxThreadsPerBlock = GET(MAX_THREADS_PER_BLOCK),
        .numRegs = GET(NUM_REGS),
        .ptxVersion = GET(PTX_VERSION),
        .binaryVersion = GET(BINARY_VERSION),
        .maxDynamicSharedSizeBytes = GET(MAX_DYNAMIC_SHARED_SIZE_BYTES),
        .preferredShmemCarveout = GET(PREFERRED_SHARED_MEMORY_CARVEOUT),
        .clusterDimMustBeSet = GET(CLUSTER_SIZE_MUST_BE_SET),
        .requiredClusterWidth = GET(REQUIRED_CLUSTER_WIDTH),
        .requiredClusterHeight = GET(REQUIRED_CLUSTER_HEIGHT),
        .requiredClusterDepth = GET(REQUIRED_CLUSTER_DEPTH),
        .nonPortableClusterSizeAllowed = GET(NON_PORTABLE_CLUSTER_SIZE_ALLOWED),
    };
#undef GET
    return ANSWER(result, attributes);
}

cudaError_t api_cudaKernelSetAttributeForDevice(cudaKernel_t kernel,
                                                enum cudaFuncAttribute attribute, int value,
                                                int device)
{
    return (Status)api_cuKernelSetAttribute((CUfunction_attribute)attribute, value, kernel, device);
}

// What the occupancy calculator reads of it.
static CUlaunchConfig driver_config(const cudaLaunchConfig_t *config)
{
    return (CUlaunchConfig){.blockDimX = config->blockDim.x,
                            .blockDimY = config->blockDim.y,
                            .blockDimZ = config->blockDim.z,
                            .sharedMemBytes = config->dynamicSmemBytes,
                            .attrs = (CUlaunchAttribute *)config->attrs,
                            .numAttrs = config->numAttrs};
}

cudaError_t api_cudaOccupancyMaxActiveClusters(int *clusters, const void *function,
                                               const cudaLaunchConfig_t *config)
{
    if (!config)
        return cudaErrorInvalidValue;
    CUlaunchConfig same = driver_config(config);
    return (Status)api_cuOccupancyMaxActiveClusters(clusters, (CUfunction)function, &same);
}

cudaError_t api_cudaOccupancyMaxPotentialClusterSize(int *blocks, const void *function,
                                                     const cudaLaunchConfig_t *config)
{
    if (!config)
        return cudaErrorInvalidValue;
    CUlaunchConfig same = driver_config(config);
    return (Status)api_cuOccupancyMaxPotentialClusterSize(blocks, (CUfunction)function, &same);
}

// --- Streams and events

cudaError_t api_cudaStreamCreate(cudaStream_t *stream)
{
    return (Status)api_cuStreamCreate(stream, CU_STREAM_DEFAULT);
}

cudaError_t api_cudaEventCreate(cudaEvent_t *event)
{
    return (Status)api_cuEventCreate(event, CU_EVENT_DEFAULT);
}
