// The driver's launches. Each only translates its arguments into a LaunchRequest.
#include "cuda/launch.h"

#include "cuda/api.h"

void launch_apply_attributes(LaunchRequest *request, const CUlaunchAttribute *attributes,
                             unsigned count)
{
    request->attributes = attributes;
    request->attribute_count = attributes ? count : 0;
    for (unsigned i = 0; i < request->attribute_count; i++)
        if (attributes[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            request->cooperative = attributes[i].value.cooperative;
}

Status launch_apply_extra(LaunchRequest *request, void *const *extra)
{
    for (; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2) {
        if (request->arguments)
            return CUDA_ERROR_INVALID_VALUE;
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            request->packed = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[1])
            request->packed_bytes = *(size_t *)extra[1];
        else
            return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult api_cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                            unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                            CUstream stream, void **arguments, void **extra)
{
    LaunchRequest request = {.grid = {grid_x, grid_y, grid_z},
                             .block = {block_x, block_y, block_z},
                             .dynamic_shared = shared,
                             .arguments = arguments};
    return launch_apply_extra(&request, extra) ?: engine->launch(request, function, stream);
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
    return launch_apply_extra(&request, extra)
               ?: engine->launch(request, function, config->hStream);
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
