// The runtime's calls on texture and surface objects, which only translate descriptions.
#include "cuda/api.h"

#include "cuda/array.h"

typedef struct cudaResourceDesc Resource;
typedef struct cudaTextureDesc Sampling;

// --- Resources. CUDA 12's description ends after the members that these touch.

static Status resource_in(CUDA_RESOURCE_DESC *to, const Resource *from)
{
    if (!from)
        return cudaErrorInvalidValue;
    *to = (CUDA_RESOURCE_DESC){.resType = (CUresourcetype)from->resType};
    bool has_format = true;
    if (from->resType == cudaResourceTypeLinear) {
        to->res.linear.devPtr = (uintptr_t)from->res.linear.devPtr;
        to->res.linear.sizeInBytes = from->res.linear.sizeInBytes;
        has_format = array_format_of_channels(&from->res.linear.desc, &to->res.linear.format,
                                              &to->res.linear.numChannels);
    } else if (from->resType == cudaResourceTypePitch2D) {
        to->res.pitch2D.devPtr = (uintptr_t)from->res.pitch2D.devPtr;
        to->res.pitch2D.width = from->res.pitch2D.width;
        to->res.pitch2D.height = from->res.pitch2D.height;
        to->res.pitch2D.pitchInBytes = from->res.pitch2D.pitchInBytes;
        has_format = array_format_of_channels(&from->res.pitch2D.desc, &to->res.pitch2D.format,
                                              &to->res.pitch2D.numChannels);
    } else {
        to->res.array.hArray = (CUarray)from->res.array.array; // or a mipmapped one
    }
    if (has_format)
        return cudaSuccess;
    texture_last_refusal = "the channel description is not valid";
    return cudaErrorInvalidChannelDescriptor;
}

static Status resource_out(Resource *to, const CUDA_RESOURCE_DESC *from)
{
    if (!to)
        return cudaErrorInvalidValue;
    to->resType = (enum cudaResourceType)from->resType;
    if (from->resType == CU_RESOURCE_TYPE_LINEAR) {
        typeof(from->res.linear) linear = from->res.linear;
        to->res.linear = (typeof(to->res.linear)){
            (void *)linear.devPtr, array_channels_of_format(linear.format, linear.numChannels),
            linear.sizeInBytes};
    } else if (from->resType == CU_RESOURCE_TYPE_PITCH2D) {
        typeof(from->res.pitch2D) rows = from->res.pitch2D;
        to->res.pitch2D = (typeof(to->res.pitch2D)){
            (void *)rows.devPtr, array_channels_of_format(rows.format, rows.numChannels),
            rows.width, rows.height, rows.pitchInBytes};
    } else {
        to->res.array.array = (cudaArray_t)from->res.array.hArray;
    }
    return cudaSuccess;
}

cudaError_t api_cudaCreateSurfaceObject(cudaSurfaceObject_t *handle, const Resource *resource)
{
    CUDA_RESOURCE_DESC own;
    return resource_in(&own, resource) ?: (Status)api_cuSurfObjectCreate(handle, &own);
}

cudaError_t api_cudaGetSurfaceObjectResourceDesc(Resource *resource, cudaSurfaceObject_t handle)
{
    CUDA_RESOURCE_DESC own;
    return (Status)api_cuSurfObjectGetResourceDesc(&own, handle) ?: resource_out(resource, &own);
}

cudaError_t api_cudaGetTextureObjectResourceDesc(Resource *resource, cudaTextureObject_t handle)
{
    CUDA_RESOURCE_DESC own;
    return (Status)api_cuTexObjectGetResourceDesc(&own, handle) ?: resource_out(resource, &own);
}

// --- Sampling

// The members that the two descriptions share, and those that the driver has as flags.
#define SHARED_MEMBERS(X) \
    X(addressMode)        \
    X(filterMode)         \
    X(borderColor)        \
    X(maxAnisotropy)      \
    X(mipmapFilterMode) X(mipmapLevelBias) X(minMipmapLevelClamp) X(maxMipmapLevelClamp)
#define FLAG_MEMBERS(X)                                                     \
    X(sRGB, CU_TRSF_SRGB)                                                   \
    X(normalizedCoords, CU_TRSF_NORMALIZED_COORDINATES)                     \
    X(disableTrilinearOptimization, CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION) \
    X(seamlessCubemap, CU_TRSF_SEAMLESS_CUBEMAP)
#define COPY_MEMBER(member) memcpy(&to->member, &from->member, sizeof to->member);

static Status sampling_in(CUDA_TEXTURE_DESC *to, const Sampling *from)
{
    if (!from)
        return cudaErrorInvalidValue;
    *to = (CUDA_TEXTURE_DESC){
        .flags = from->readMode == cudaReadModeElementType ? CU_TRSF_READ_AS_INTEGER : 0};
    SHARED_MEMBERS(COPY_MEMBER)
#define X(member, flag) to->flags |= from->member ? flag : 0;
    FLAG_MEMBERS(X)
#undef X
    return cudaSuccess;
}

static Status sampling_out(Sampling *to, const CUDA_TEXTURE_DESC *from)
{
    if (!to)
        return cudaErrorInvalidValue;
    to->readMode = from->flags & CU_TRSF_READ_AS_INTEGER ? cudaReadModeElementType
                                                         : cudaReadModeNormalizedFloat;
    SHARED_MEMBERS(COPY_MEMBER)
#define X(member, flag) to->member = (from->flags & flag) != 0;
    FLAG_MEMBERS(X)
#undef X
    return cudaSuccess;
}

cudaError_t api_cudaCreateTextureObject(cudaTextureObject_t *handle, const Resource *resource,
                                        const Sampling *sampling,
                                        const struct cudaResourceViewDesc *view)
{
    CUDA_RESOURCE_DESC own_resource;
    CUDA_TEXTURE_DESC own_sampling;
    Status status = resource_in(&own_resource, resource) ?: sampling_in(&own_sampling, sampling);
    return status
               ?: (Status)api_cuTexObjectCreate(handle, &own_resource, &own_sampling,
                                                (const CUDA_RESOURCE_VIEW_DESC *)view);
}

cudaError_t api_cudaGetTextureObjectTextureDesc(Sampling *sampling, cudaTextureObject_t handle)
{
    CUDA_TEXTURE_DESC own;
    return (Status)api_cuTexObjectGetTextureDesc(&own, handle) ?: sampling_out(sampling, &own);
}
