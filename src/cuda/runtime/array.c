// The runtime's calls on CUDA arrays, which describe formats by channel and give copies a
// direction.
#include "cuda/api.h"

#include "cuda/array.h"
#include "cuda/copy.h"
#include "cuda/handle.h"

typedef struct cudaChannelFormatDesc Channels;

// --- Arrays

Channels api_cudaCreateChannelDesc(int x, int y, int z, int w, enum cudaChannelFormatKind kind)
{
    return (Channels){x, y, z, w, kind};
}

static Status describe(CUDA_ARRAY3D_DESCRIPTOR *shape, const Channels *channels,
                       struct cudaExtent extent, unsigned flags)
{
    if (!channels)
        return cudaErrorInvalidValue;
    *shape = (CUDA_ARRAY3D_DESCRIPTOR){extent.width, extent.height, extent.depth, .Flags = flags};
    return array_format_of_channels(channels, &shape->Format, &shape->NumChannels)
               ? cudaSuccess
               : cudaErrorInvalidChannelDescriptor;
}

cudaError_t api_cudaMalloc3DArray(cudaArray_t *array, const Channels *channels,
                                  struct cudaExtent extent, unsigned flags)
{
    CUDA_ARRAY3D_DESCRIPTOR shape;
    return describe(&shape, channels, extent, flags)
               ?: (Status)api_cuArray3DCreate_v2((CUarray *)array, &shape);
}

cudaError_t api_cudaMallocArray(cudaArray_t *array, const Channels *channels, size_t width,
                                size_t height, unsigned flags)
{
    return api_cudaMalloc3DArray(array, channels, (struct cudaExtent){width, height, 0}, flags);
}

cudaError_t api_cudaMallocMipmappedArray(cudaMipmappedArray_t *mipmap, const Channels *channels,
                                         struct cudaExtent extent, unsigned levels, unsigned flags)
{
    CUDA_ARRAY3D_DESCRIPTOR shape;
    return describe(&shape, channels, extent, flags)
               ?: (Status)api_cuMipmappedArrayCreate((CUmipmappedArray *)mipmap, &shape, levels);
}

cudaError_t api_cudaArrayGetInfo(Channels *channels, struct cudaExtent *extent, unsigned *flags,
                                 cudaArray_t handle)
{
    const Array *array = array_live(handle);
    if (!array)
        return cudaErrorInvalidResourceHandle;
    const CUDA_ARRAY3D_DESCRIPTOR *shape = &array->shape;
    (void)ANSWER(channels, array_channels_of_format(shape->Format, shape->NumChannels));
    (void)ANSWER(extent, ((struct cudaExtent){shape->Width, shape->Height, shape->Depth}));
    (void)ANSWER(flags, shape->Flags);
    return cudaSuccess;
}

cudaError_t api_cudaGetChannelDesc(Channels *channels, cudaArray_const_t array)
{
    return channels ? api_cudaArrayGetInfo(channels, NULL, NULL, (cudaArray_t)array)
                    : cudaErrorInvalidValue;
}

cudaError_t api_cudaDeviceGetTexture1DLinearMaxWidth(size_t *width, const Channels *channels,
                                                     int device)
{
    CUDA_ARRAY3D_DESCRIPTOR shape;
    return describe(&shape, channels, (struct cudaExtent){0}, 0)
               ?: (Status)api_cuDeviceGetTexture1DLinearMaxWidth(width, shape.Format,
                                                                 shape.NumChannels, device);
}

// --- Copies

static Region in_array(cudaArray_const_t array, size_t x, size_t y)
{
    return copy_region_at(array_region((CUarray)array), x, y, 0);
}

// A one-dimensional copy continues from one row of an array into the next.
static Transfer copy_flat(Region to, Region from, size_t bytes, Direction direction)
{
    return copy_directed(copy_row(to, from, bytes), direction);
}

PLAIN_AND_ASYNC(cudaError_t, cudaMemcpyToArray, cudaMemcpyToArrayAsync,
                copy_flat(in_array(to, x, y), copy_pitched(from, 0), bytes, direction),
                cudaArray_t to, size_t x, size_t y, const void *from, size_t bytes,
                Direction direction)
PLAIN_AND_ASYNC(cudaError_t, cudaMemcpyFromArray, cudaMemcpyFromArrayAsync,
                copy_flat(copy_pitched(to, 0), in_array(from, x, y), bytes, direction), void *to,
                cudaArray_const_t from, size_t x, size_t y, size_t bytes, Direction direction)
PLAIN_AND_ASYNC(cudaError_t, cudaMemcpy2DToArray, cudaMemcpy2DToArrayAsync,
                copy_2d(in_array(to, x, y), copy_pitched(from, pitch), width, height, direction),
                cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch, size_t width,
                size_t height, Direction direction)
PLAIN_AND_ASYNC(cudaError_t, cudaMemcpy2DFromArray, cudaMemcpy2DFromArrayAsync,
                copy_2d(copy_pitched(to, pitch), in_array(from, x, y), width, height, direction),
                void *to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width,
                size_t height, Direction direction)

cudaError_t api_cudaMemcpyArrayToArray(cudaArray_t to, size_t to_x, size_t to_y,
                                       cudaArray_const_t from, size_t from_x, size_t from_y,
                                       size_t bytes, Direction direction)
{
    return copy_now(
        copy_flat(in_array(to, to_x, to_y), in_array(from, from_x, from_y), bytes, direction));
}

cudaError_t api_cudaMemcpy2DArrayToArray(cudaArray_t to, size_t to_x, size_t to_y,
                                         cudaArray_const_t from, size_t from_x, size_t from_y,
                                         size_t width, size_t height, Direction direction)
{
    return copy_now(copy_2d(in_array(to, to_x, to_y), in_array(from, from_x, from_y), width, height,
                            direction));
}

// Replaces a region by a CUDA array. Returns the array's element size, or 0 if the handle is null.
static size_t replace_region(Region *region, cudaArray_t handle, struct cudaPos position)
{
    if (!handle)
        return 0;
    const Array *array = handle_get(HANDLE_ARRAY, handle);
    size_t bytes = array ? texel_bytes(array->format) : 1;
    *region = copy_region_at(array_region((CUarray)handle), MIN(position.x, UINT32_MAX) * bytes,
                             position.y, position.z);
    return bytes;
}

Transfer copy_with_arrays(Transfer transfer, const struct cudaMemcpy3DParms *copy)
{
    size_t to = replace_region(&transfer.to, copy->dstArray, copy->dstPos);
    size_t from = replace_region(&transfer.from, copy->srcArray, copy->srcPos);
    if (to || from)
        transfer.extent.width = MIN(transfer.extent.width, UINT32_MAX) * MAX(to, from);
    if ((to && copy->dstPtr.ptr) || (from && copy->srcPtr.ptr))
        transfer.reason = "one side has both an array and a pointer; were the parameters cleared?";
    else if (to && from && to != from)
        transfer.reason = "the elements of the two arrays differ in size";
    transfer.invalid = transfer.reason ? cudaErrorInvalidValue : cudaSuccess;
    return transfer;
}
