// The runtime's calls on the device, on errors and on versions.
#include "cuda/api.h"
#include "runtime/peer.h"

#include "cuda/attributes.h"
#include "cuda/context.h"
#include "cuda/gate.h"
#include "runtime/capacity.h"

enum { LAST_CUDA_12 = 12090 };

// --- Errors

cudaError_t api_cudaPeekAtLastError(void)
{
    return gate_last_error;
}

cudaError_t api_cudaGetLastError(void)
{
    cudaError_t error = api_cudaPeekAtLastError();
    gate_last_error = cudaSuccess;
    return error;
}

const char *api_cudaGetErrorName(cudaError_t error)
{
    return status_name(API_RUNTIME, error) ?: "unrecognized error code";
}

const char *api_cudaGetErrorString(cudaError_t error)
{
    return status_description(API_RUNTIME, error) ?: api_cudaGetErrorName(error);
}

// --- Versions

cudaError_t api_cudaRuntimeGetVersion_cuda12(int *version)
{
    return ANSWER(version, LAST_CUDA_12);
}

cudaError_t api_cudaGetDriverEntryPointByVersion(const char *name, void **function,
                                                 unsigned release, unsigned long long flags,
                                                 enum cudaDriverEntryPointQueryResult *outcome)
{
    if (flags == cudaEnableDefault && call_current.per_thread_stream)
        flags = cudaEnablePerThreadDefaultStream;
    return (Status)api_cuGetProcAddress_v2(name, function, release, flags, (void *)outcome);
}

cudaError_t api_cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long flags,
                                        enum cudaDriverEntryPointQueryResult *outcome)
{
    return api_cudaGetDriverEntryPointByVersion(name, function, CUDA_VERSION, flags, outcome);
}

// --- The device

cudaError_t api_cudaGetDevice(int *device)
{
    return ANSWER(device, device_current()->ordinal);
}

cudaError_t api_cudaChooseDevice(int *device, const struct cudaDeviceProp *wanted)
{
    return wanted ? api_cudaGetDevice(device) : cudaErrorInvalidValue;
}

cudaError_t api_cudaSetDevice(int device)
{
    if (device > 0 && !host_stack_has_script()) // the program may go on with the wrong one
        peer_note_count(call_site());
    if (api_check_device(device))
        return cudaErrorInvalidDevice;
    context_use_primary(device_at(device));
    return cudaSuccess;
}

cudaError_t api_cudaSetDeviceFlags(unsigned flags)
{
    return (Status)api_cuDevicePrimaryCtxSetFlags_v2(device_current()->ordinal, flags);
}

// The runtime can always map host memory.
cudaError_t api_cudaGetDeviceFlags(unsigned *result)
{
    return ANSWER(result, device_current()->primary.flags | cudaDeviceMapHost);
}

cudaError_t api_cudaInitDevice(int device, unsigned device_flags, unsigned flags)
{
    if (api_check_device(device))
        return cudaErrorInvalidDevice;
    return flags & cudaInitDeviceFlagsAreValid
               ? (Status)api_cuDevicePrimaryCtxSetFlags_v2(device, device_flags)
               : cudaSuccess;
}

cudaError_t api_cudaDeviceReset(void)
{
    return (Status)api_cuDevicePrimaryCtxReset_v2(device_current()->ordinal);
}

// CUDA 12 and 13 agree on the members that are set here.
static Status get_properties(struct cudaDeviceProp *properties, int device, int runtime_major)
{
    if (!properties)
        return cudaErrorInvalidValue;
    if (api_check_device(device))
        return cudaErrorInvalidDevice;
    memset(properties, 0, offsetof(struct cudaDeviceProp, totalGlobalMem));
    api_cuDeviceGetName(properties->name, sizeof properties->name, device);
    api_cuDeviceGetUuid_v2(&properties->uuid, device);
    properties->totalGlobalMem = capacity_total(device_at(device));
    attributes_fill_properties(device_at(device), properties, runtime_major);
    return cudaSuccess;
}

cudaError_t api_cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
    return get_properties(properties, device, 13);
}

cudaError_t api_cudaGetDeviceProperties_v2(void *properties, int device)
{
    return get_properties(properties, device, 12);
}
