// The driver's launches. Each only puts its arguments into the shape of a LaunchRequest.
#include "api/launch.h"

#include "api/api.h"
#include "api/handle.h"
#include "finding/channel.h"
#include "host/memory.h"

Status launch_kernel(LaunchRequest request, const void *function, CUstream stream)
{
    request.function = handle_function(function);
    request.stream = handle_stream(stream);
    if (request.function)
        return kernel_launch(&request);
    memory_excuse_all(); // with no kernel, there is no telling what its arguments are
    return call_refuse(CAUSE_CALL_REFUSED, CUDA_ERROR_INVALID_HANDLE,
                       "the function is not a kernel");
}

void launch_apply_attributes(LaunchRequest *request, const CUlaunchAttribute *attributes,
                             unsigned count)
{
    for (unsigned i = 0; attributes && i < count; i++) {
        const CUlaunchAttributeValue *value = &attributes[i].value;
        const char *unsupported = NULL;
        switch (attributes[i].id) {
        case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
            request->cooperative = value->cooperative;
            break;
        case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
            if (value->clusterDim.x * value->clusterDim.y * value->clusterDim.z > 1)
                unsupported = "clusters of blocks";
            break;
        case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
        case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
            unsupported = "an event among its attributes";
            break;
        default: // hints, and leave to overlap that need not be taken
            break;
        }
        if (unsupported)
            channel_refuse(NULL, "the program calls %s with %s, which warpcheck does not support",
                           call_current.name, unsupported);
    }
}

// `extra` is a list of keys and values that gives the arguments as one packed buffer.
static Status launch_with_extra(LaunchRequest request, CUfunction function, CUstream stream,
                                void *const *extra)
{
    for (; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2) {
        if (request.arguments)
            return CUDA_ERROR_INVALID_VALUE;
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            request.packed = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[1])
            request.packed_bytes = *(size_t *)extra[1];
        else
            return CUDA_ERROR_INVALID_VALUE;
    }
    return launch_kernel(request, function, stream);
}

CUresult api_cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                            unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                            CUstream stream, void **arguments, void **extra)
{
    LaunchRequest request = {.grid = {grid_x, grid_y, grid_z},
                             .block = {block_x, block_y, block_z},
                             .dynamic_shared = shared,
                             .arguments = arguments};
    return launch_with_extra(request, function, stream, extra);
}

CUresult api_cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                              void **extra)
{
    if (!config)
        return CUDA_ERROR_INVALID_VALUE;
    LaunchRequest request = {.grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                             .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                             .dynamic_shared = config->sharedMemBytes,
                             .arguments = arguments};
    launch_apply_attributes(&request, config->attrs, config->numAttrs);
    return launch_with_extra(request, function, config->hStream, extra);
}

CUresult api_cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                       unsigned grid_z, unsigned block_x, unsigned block_y,
                                       unsigned block_z, unsigned shared, CUstream stream,
                                       void **arguments)
{
    CUlaunchAttribute cooperative = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    CUlaunchConfig config = {grid_x,  grid_y, grid_z, block_x,      block_y,
                             block_z, shared, stream, &cooperative, 1};
    return api_cuLaunchKernelEx(&config, function, arguments, NULL);
}
