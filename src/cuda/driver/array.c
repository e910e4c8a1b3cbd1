// The driver's calls on CUDA arrays: formats, limits, allocation, and one-dimensional copies.
#include "cuda/array.h"

#include "cuda/api.h"
#include "cuda/attributes.h"
#include "cuda/copy.h"
#include "cuda/handle.h"
#include "runtime/memory.h"

// --- Formats

static const struct {
    CUarray_format format;
    enum cudaChannelFormatKind kind;
    char class;
    uint8_t bytes;
} formats[] = {
    {CU_AD_FORMAT_UNSIGNED_INT8, cudaChannelFormatKindUnsigned, 'u', 1},
    {CU_AD_FORMAT_UNSIGNED_INT16, cudaChannelFormatKindUnsigned, 'u', 2},
    {CU_AD_FORMAT_UNSIGNED_INT32, cudaChannelFormatKindUnsigned, 'u', 4},
    {CU_AD_FORMAT_SIGNED_INT8, cudaChannelFormatKindSigned, 's', 1},
    {CU_AD_FORMAT_SIGNED_INT16, cudaChannelFormatKindSigned, 's', 2},
    {CU_AD_FORMAT_SIGNED_INT32, cudaChannelFormatKindSigned, 's', 4},
    {CU_AD_FORMAT_HALF, cudaChannelFormatKindFloat, 'f', 2},
    {CU_AD_FORMAT_FLOAT, cudaChannelFormatKindFloat, 'f', 4},
};

static const char OTHER_FORMATS[] = "with a normalized, block-compressed or video format";

bool array_texel_format(CUarray_format format, unsigned channels, TexelFormat *texel)
{
    if (format >= CU_AD_FORMAT_UNORM_INT_101010_2 && format <= CU_AD_FORMAT_SNORM_INT16X4)
        call_unsupported(OTHER_FORMATS);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].format == format) {
            *texel = (TexelFormat){formats[i].class, formats[i].bytes, (uint8_t)channels};
            return channels == 1 || channels == 2 || channels == 4;
        }
    return false;
}

bool array_format_of_channels(const struct cudaChannelFormatDesc *description,
                              CUarray_format *format, unsigned *channels)
{
    if (description->f >= cudaChannelFormatKindNV12 &&
        description->f <= cudaChannelFormatKindUnsignedNormalized1010102)
        call_unsupported(OTHER_FORMATS);
    *channels = description->w ? 4 : description->y ? 2 : 1;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        *format = formats[i].format;
        struct cudaChannelFormatDesc own = array_channels_of_format(*format, *channels);
        if (memcmp(&own, description, sizeof own) == 0)
            return true;
    }
    return false;
}

struct cudaChannelFormatDesc array_channels_of_format(CUarray_format format, unsigned channels)
{
    size_t i = 0;
    while (i + 1 < COUNT_OF(formats) && formats[i].format != format)
        i++;
    int bits = 8 * formats[i].bytes, second = channels > 1 ? bits : 0,
        rest = channels > 2 ? bits : 0;
    return (struct cudaChannelFormatDesc){bits, second, rest, rest, formats[i].kind};
}

// --- Limits

#define LIMIT(name) CU_DEVICE_ATTRIBUTE_MAXIMUM_##name
#define NO_AXIS CU_DEVICE_ATTRIBUTE_MAX

// The valid shapes. The size must be at least 1 along each axis of the shape, and 0 along others.
static const struct {
    unsigned flags;
    CUdevice_attribute limits[3];
} shapes[] = {
    {0, {LIMIT(TEXTURE1D_WIDTH), NO_AXIS, NO_AXIS}},
    {0, {LIMIT(TEXTURE2D_WIDTH), LIMIT(TEXTURE2D_HEIGHT), NO_AXIS}},
    {0, {LIMIT(TEXTURE3D_WIDTH), LIMIT(TEXTURE3D_HEIGHT), LIMIT(TEXTURE3D_DEPTH)}},
    {0,
     {LIMIT(TEXTURE3D_WIDTH_ALTERNATE), LIMIT(TEXTURE3D_HEIGHT_ALTERNATE),
      LIMIT(TEXTURE3D_DEPTH_ALTERNATE)}},
    {CUDA_ARRAY3D_TEXTURE_GATHER,
     {LIMIT(TEXTURE2D_GATHER_WIDTH), LIMIT(TEXTURE2D_GATHER_HEIGHT), NO_AXIS}},
    {CUDA_ARRAY3D_LAYERED,
     {LIMIT(TEXTURE1D_LAYERED_WIDTH), NO_AXIS, LIMIT(TEXTURE1D_LAYERED_LAYERS)}},
    {CUDA_ARRAY3D_LAYERED,
     {LIMIT(TEXTURE2D_LAYERED_WIDTH), LIMIT(TEXTURE2D_LAYERED_HEIGHT),
      LIMIT(TEXTURE2D_LAYERED_LAYERS)}},
    {CUDA_ARRAY3D_CUBEMAP,
     {LIMIT(TEXTURECUBEMAP_WIDTH), LIMIT(TEXTURECUBEMAP_WIDTH),
      LIMIT(TEXTURECUBEMAP_LAYERED_LAYERS)}},
    {CUDA_ARRAY3D_CUBEMAP | CUDA_ARRAY3D_LAYERED,
     {LIMIT(TEXTURECUBEMAP_LAYERED_WIDTH), LIMIT(TEXTURECUBEMAP_LAYERED_WIDTH),
      LIMIT(TEXTURECUBEMAP_LAYERED_LAYERS)}},
};

static bool is_within(size_t size, CUdevice_attribute limit)
{
    return limit == NO_AXIS ? size == 0
                            : size > 0 && size <= (size_t)attributes_value(device_current(), limit);
}

static bool is_valid(const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    if (shape->Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING))
        call_unsupported("with a sparse or unmapped array");
    if (shape->Flags & (CUDA_ARRAY3D_DEPTH_TEXTURE | CUDA_ARRAY3D_VIDEO_ENCODE_DECODE))
        call_unsupported("with an array for depths or for video");
    unsigned flags = shape->Flags & ~(CUDA_ARRAY3D_SURFACE_LDST | CUDA_ARRAY3D_COLOR_ATTACHMENT);
    size_t spare_faces =
        flags & CUDA_ARRAY3D_LAYERED ? shape->Depth % CUBE_FACES : shape->Depth - CUBE_FACES;
    if (flags & CUDA_ARRAY3D_CUBEMAP && (shape->Width != shape->Height || spare_faces))
        return false;
    // In all other shapes a surface may be as large as a texture.
    if (shape->Flags & CUDA_ARRAY3D_SURFACE_LDST && !shape->Height &&
        !is_within(shape->Width, LIMIT(SURFACE1D_WIDTH)))
        return false;
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        if (shapes[i].flags == flags && is_within(shape->Width, shapes[i].limits[0]) &&
            is_within(shape->Height, shapes[i].limits[1]) &&
            is_within(shape->Depth, shapes[i].limits[2]))
            return true;
    return false;
}

CUresult api_cuDeviceGetTexture1DLinearMaxWidth(size_t *width, CUarray_format format,
                                                unsigned channels, CUdevice device)
{
    TexelFormat texel;
    if (!array_texel_format(format, channels, &texel))
        return CUDA_ERROR_INVALID_VALUE;
    return api_check_device(device)
               ?: ANSWER(width, attributes_value(device_at(device), LIMIT(TEXTURE1D_LINEAR_WIDTH)));
}

// --- Arrays

static Status new_array(Array **result, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    TexelFormat format;
    if (!result || !shape || !array_texel_format(shape->Format, shape->NumChannels, &format) ||
        !is_valid(shape))
        return CUDA_ERROR_INVALID_VALUE;
    TextureLevel layout = {0,
                           shape->Width * texel_bytes(format),
                           {shape->Width, MAX(shape->Height, 1), MAX(shape->Depth, 1)}};
    Allocation *memory =
        memory_allocate(MEMORY_ARRAY, layout.pitch * layout.size[1] * layout.size[2], 0);
    if (!memory)
        return CUDA_ERROR_OUT_OF_MEMORY;
    layout.address = memory->address;
    *result = handle_add(HANDLE_ARRAY, NEW_WITH(Array, *shape, format, layout, memory, false),
                         call_current.context);
    return CUDA_SUCCESS;
}

const Array *array_live(const void *handle)
{
    const Array *array = handle_get(HANDLE_ARRAY, handle);
    return array && !array->memory->freed ? array : NULL;
}

CUresult api_cuArray3DCreate_v2(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    return new_array((Array **)array, shape);
}

CUresult api_cuArrayCreate_v2(CUarray *array, const CUDA_ARRAY_DESCRIPTOR *shape)
{
    if (!shape)
        return CUDA_ERROR_INVALID_VALUE;
    return new_array((Array **)array,
                     &(CUDA_ARRAY3D_DESCRIPTOR){shape->Width, shape->Height, 0, shape->Format,
                                                shape->NumChannels, 0});
}

CUresult api_cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR *shape, CUarray handle)
{
    const Array *array = array_live(handle);
    return array ? ANSWER(shape, array->shape) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult api_cuArrayGetDescriptor_v2(CUDA_ARRAY_DESCRIPTOR *shape, CUarray handle)
{
    const Array *array = array_live(handle);
    if (!array)
        return CUDA_ERROR_INVALID_HANDLE;
    const CUDA_ARRAY3D_DESCRIPTOR *own = &array->shape;
    if (own->Depth)
        return CUDA_ERROR_INVALID_VALUE;
    return ANSWER(
        shape, ((CUDA_ARRAY_DESCRIPTOR){own->Width, own->Height, own->Format, own->NumChannels}));
}

// The runtime takes a null handle, as free() takes a null pointer.
static Status refuse_free(const void *handle, const char *reason)
{
    if (!handle && call_current.api == API_RUNTIME)
        return CUDA_SUCCESS;
    return call_refuse(CUDA_ERROR_INVALID_HANDLE, reason);
}

CUresult api_cuArrayDestroy(CUarray handle)
{
    const Array *array = handle_get(HANDLE_ARRAY, handle);
    if (!array)
        return refuse_free(handle, "what it is given is not a CUDA array");
    if (array->is_level)
        return refuse_free(handle, "a level of a mipmapped array is freed only with the whole");
    return memory_free(FREE_ARRAY, array->layout.address);
}

// --- Mipmapped arrays

static Status free_levels(const Mipmap *mipmap)
{
    Status status = CUDA_SUCCESS;
    FOR_EACH (level, mipmap->levels)
        status = status ?: memory_free(FREE_ARRAY, (*level)->layout.address);
    return status;
}

static size_t halved(size_t size)
{
    return size > 1 ? size / 2 : size;
}

CUresult api_cuMipmappedArrayCreate(CUmipmappedArray *result, const CUDA_ARRAY3D_DESCRIPTOR *finest,
                                    unsigned levels)
{
    if (!result || !finest ||
        finest->Width >
            (size_t)attributes_value(device_current(), LIMIT(TEXTURE2D_MIPMAPPED_WIDTH)) ||
        finest->Height >
            (size_t)attributes_value(device_current(), LIMIT(TEXTURE2D_MIPMAPPED_HEIGHT)))
        return CUDA_ERROR_INVALID_VALUE;
    CUDA_ARRAY3D_DESCRIPTOR shape = *finest;
    bool is_volume = !(shape.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP));
    Mipmap mipmap = {0};
    for (bool is_last = false; !is_last;) {
        Array *level = NULL;
        Status status = new_array(&level, &shape);
        if (status) {
            free_levels(&mipmap);
            arrfree(mipmap.levels);
            return status;
        }
        level->is_level = true;
        arrput(mipmap.levels, level);
        is_last = arrlenu(mipmap.levels) >= levels ||
                  (shape.Width | shape.Height | (is_volume ? shape.Depth : 0)) == 1;
        shape.Width = halved(shape.Width);
        shape.Height = halved(shape.Height);
        shape.Depth = is_volume ? halved(shape.Depth) : shape.Depth;
    }
    *result = handle_add(HANDLE_MIPMAP, must_copy(&mipmap, sizeof mipmap), call_current.context);
    return CUDA_SUCCESS;
}

const Mipmap *array_live_mipmap(const void *handle)
{
    const Mipmap *mipmap = handle_get(HANDLE_MIPMAP, handle);
    return mipmap && array_live(mipmap->levels[0]) ? mipmap : NULL;
}

CUresult api_cuMipmappedArrayGetLevel(CUarray *array, CUmipmappedArray handle, unsigned level)
{
    const Mipmap *mipmap = array_live_mipmap(handle);
    if (!mipmap)
        return CUDA_ERROR_INVALID_HANDLE;
    return level < arrlenu(mipmap->levels) ? ANSWER(array, (CUarray)mipmap->levels[level])
                                           : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuMipmappedArrayDestroy(CUmipmappedArray handle)
{
    const Mipmap *mipmap = handle_get(HANDLE_MIPMAP, handle);
    return mipmap ? free_levels(mipmap)
                  : refuse_free(handle, "what it is given is not a mipmapped array");
}

// --- Copies

Region array_region(CUarray array)
{
    const Array *found = handle_get(HANDLE_ARRAY, array);
    if (!found)
        return (Region){.side = SIDE_ARRAY};
    return (Region){found->layout.address, SIDE_ARRAY, found->layout.pitch, found->layout.size[1]};
}

static Region in_array(CUarray array, size_t offset)
{
    return copy_region_at(array_region(array), offset, 0, 0);
}

PLAIN_AND_ASYNC(CUresult, cuMemcpyHtoA_v2, cuMemcpyHtoAAsync_v2,
                copy_row(in_array(to, offset), AT(HOST, from), bytes), CUarray to, size_t offset,
                const void *from, size_t bytes)
PLAIN_AND_ASYNC(CUresult, cuMemcpyAtoH_v2, cuMemcpyAtoHAsync_v2,
                copy_row(AT(HOST, to), in_array(from, offset), bytes), void *to, CUarray from,
                size_t offset, size_t bytes)

CUresult api_cuMemcpyDtoA_v2(CUarray to, size_t offset, CUdeviceptr from, size_t bytes)
{
    return copy_now(copy_row(in_array(to, offset), AT(DEVICE, from), bytes));
}

CUresult api_cuMemcpyAtoD_v2(CUdeviceptr to, CUarray from, size_t offset, size_t bytes)
{
    return copy_now(copy_row(AT(DEVICE, to), in_array(from, offset), bytes));
}

CUresult api_cuMemcpyAtoA_v2(CUarray to, size_t to_offset, CUarray from, size_t from_offset,
                             size_t bytes)
{
    return copy_now(copy_row(in_array(to, to_offset), in_array(from, from_offset), bytes));
}
