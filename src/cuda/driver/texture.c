// The driver's calls on texture and surface objects.
#include "cuda/api.h"

#include "cuda/array.h"
#include "cuda/attributes.h"
#include "runtime/memory.h"

typedef struct {
    Texture texture;
    CUDA_RESOURCE_DESC resource;
    CUDA_TEXTURE_DESC sampling;
} Object;

#define ATTRIBUTE(name) ((size_t)attributes_value(device_current(), CU_DEVICE_ATTRIBUTE_##name))

// --- Resources. Each function returns why the resource is invalid, or NULL.

static void add_level(Texture *texture, const Array *array)
{
    texture->format = array->format;
    texture->is_layered = array->shape.Flags & CUDA_ARRAY3D_LAYERED;
    texture->is_cube = array->shape.Flags & CUDA_ARRAY3D_CUBEMAP;
    bool is_volume = array->shape.Depth && !texture->is_layered && !texture->is_cube;
    texture->axes = is_volume ? 3 : array->shape.Height ? 2 : 1;
    arrput(texture->levels, array->layout);
}

static const char *take_array(Texture *texture, CUarray handle)
{
    const Array *array = array_live(handle);
    if (!array)
        return "the CUDA array was freed, or never allocated";
    add_level(texture, array);
    return NULL;
}

static const char *take_mipmap(Texture *texture, CUmipmappedArray handle)
{
    const Mipmap *mipmap = array_live_mipmap(handle);
    if (!mipmap)
        return "the mipmapped array was freed, or never allocated";
    texture->is_mipmapped = true;
    FOR_EACH (level, mipmap->levels)
        add_level(texture, *level);
    return NULL;
}

// Whether the texels lie within the allocation is checked as they are fetched.
static const char *take_memory(Texture *texture, uint32_t axes, TextureLevel level)
{
    if (!memory_at(level.address))
        return "devPtr does not point to device memory";
    if (level.address % ATTRIBUTE(TEXTURE_ALIGNMENT))
        return "devPtr is no multiple of the device's textureAlignment";
    texture->axes = axes;
    arrput(texture->levels, level);
    return NULL;
}

static const char BAD_FORMAT[] = "the format is not 1, 2 or 4 equal channels of 8, 16 or 32 bits";

static const char *take_linear(Texture *texture, const CUDA_RESOURCE_DESC *resource)
{
    typeof(resource->res.linear) linear = resource->res.linear;
    if (!array_texel_format(linear.format, linear.numChannels, &texture->format))
        return BAD_FORMAT;
    size_t width = linear.sizeInBytes / texel_bytes(texture->format);
    if (width > ATTRIBUTE(MAXIMUM_TEXTURE1D_LINEAR_WIDTH))
        return "sizeInBytes is above the device's limit";
    texture->is_buffer = true;
    return take_memory(texture, 1,
                       (TextureLevel){linear.devPtr, linear.sizeInBytes, {width, 1, 1}});
}

static const char *take_pitched(Texture *texture, const CUDA_RESOURCE_DESC *resource)
{
    typeof(resource->res.pitch2D) rows = resource->res.pitch2D;
    if (!array_texel_format(rows.format, rows.numChannels, &texture->format))
        return BAD_FORMAT;
    if (rows.width - 1 >= ATTRIBUTE(MAXIMUM_TEXTURE2D_LINEAR_WIDTH) ||
        rows.height - 1 >= ATTRIBUTE(MAXIMUM_TEXTURE2D_LINEAR_HEIGHT) ||
        rows.pitchInBytes > ATTRIBUTE(MAXIMUM_TEXTURE2D_LINEAR_PITCH))
        return "the width, height or pitch is 0, or above the device's limit";
    if (rows.pitchInBytes % ATTRIBUTE(TEXTURE_PITCH_ALIGNMENT))
        return "pitchInBytes is no multiple of the device's texturePitchAlignment";
    if (rows.pitchInBytes < rows.width * texel_bytes(texture->format))
        return "pitchInBytes is less than a row; the width is in elements";
    return take_memory(
        texture, 2, (TextureLevel){rows.devPtr, rows.pitchInBytes, {rows.width, rows.height, 1}});
}

static const char *take_resource(Texture *texture, const CUDA_RESOURCE_DESC *resource)
{
    if (texture->is_surface && resource->resType != CU_RESOURCE_TYPE_ARRAY)
        return "a surface needs a CUDA array";
    if (resource->flags)
        return "the resource's flags are not 0";
    switch (resource->resType) {
    case CU_RESOURCE_TYPE_ARRAY:
        return take_array(texture, resource->res.array.hArray);
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY:
        return take_mipmap(texture, resource->res.mipmap.hMipmappedArray);
    case CU_RESOURCE_TYPE_LINEAR:
        return take_linear(texture, resource);
    case CU_RESOURCE_TYPE_PITCH2D:
        return take_pitched(texture, resource);
    default:
        return "resType is not a type of resource";
    }
}

// --- Sampling

static const char *take_edges(Texture *texture, const CUDA_TEXTURE_DESC *sampling)
{
    bool is_seamless = sampling->flags & CU_TRSF_SEAMLESS_CUBEMAP;
    if (is_seamless && !texture->is_cube)
        return "only a cubemap can be seamless";
    if (is_seamless && texture->filters)
        call_unsupported("with seamless filtering of a cubemap");
    for (uint32_t axis = 0; axis < MAX(texture->axes, texture->is_buffer ? 1U : 2U); axis++) {
        TextureEdge edge =
            texture->is_buffer ? EDGE_BORDER : (TextureEdge)sampling->addressMode[axis];
        if (edge > EDGE_BORDER)
            return "an addressMode is not one of the four; was the description cleared?";
        bool clamps = is_seamless || (!texture->is_normalized && edge != EDGE_BORDER);
        texture->edges[axis] = clamps ? EDGE_CLAMP : edge;
        if (edge == EDGE_BORDER && !texture->is_buffer)
            memcpy(texture->border, sampling->borderColor, sizeof texture->border);
    }
    return NULL;
}

static const char *take_sampling(Texture *texture, const CUDA_TEXTURE_DESC *sampling)
{
    TexelFormat format = texture->format;
    texture->is_normalized = sampling->flags & CU_TRSF_NORMALIZED_COORDINATES;
    texture->scales = format.class != 'f' && format.channel_bytes < 4 &&
                      !(sampling->flags & CU_TRSF_READ_AS_INTEGER);
    texture->filters = sampling->filterMode == CU_TR_FILTER_MODE_LINEAR && !texture->is_buffer;
    texture->blends_levels = texture->is_mipmapped &&
                             sampling->mipmapFilterMode == CU_TR_FILTER_MODE_LINEAR &&
                             texture_gives_floats(texture);
    texture->is_anisotropic = sampling->maxAnisotropy > 1;
    texture->level_bias = sampling->mipmapLevelBias;
    texture->lowest_level = sampling->minMipmapLevelClamp;
    texture->highest_level = sampling->maxMipmapLevelClamp;
    if (sampling->flags & CU_TRSF_SRGB)
        call_unsupported("with sRGB conversion");
    if (sampling->filterMode > CU_TR_FILTER_MODE_LINEAR && !texture->is_buffer)
        return "filterMode is not one of the two; was the description cleared?";
    if (texture->is_mipmapped && !texture->is_normalized)
        return "a mipmapped array needs normalized coordinates";
    return take_edges(texture, sampling);
}

// --- Objects

// `sampling` is NULL for a surface.
static Status create(unsigned long long *handle, const CUDA_RESOURCE_DESC *resource,
                     const CUDA_TEXTURE_DESC *sampling)
{
    if (!handle || !resource)
        return CUDA_ERROR_INVALID_VALUE;
    Object *object = NEW(Object);
    Texture *texture = &object->texture;
    *texture = (Texture){.is_surface = !sampling,
                         .device = (uint8_t)device_current()->ordinal,
                         .made_by = call_site()};
    Status status = CUDA_ERROR_INVALID_VALUE;
    const char *reason = take_resource(texture, resource);
    if (!reason && sampling)
        reason = take_sampling(texture, sampling);
    if (!reason && texture->filters && !texture_gives_floats(texture)) {
        reason = "integers can be filtered only if they are read as normalized floats";
        status = call_current.api == API_RUNTIME ? cudaErrorInvalidFilterSetting : status;
    }
    if (reason) {
        texture_last_refusal = reason;
        arrfree(texture->levels);
        free(object);
        return status;
    }
    object->resource = *resource;
    if (sampling)
        object->sampling = *sampling;
    *handle = texture_add(texture);
    return CUDA_SUCCESS;
}

static Object *live_object(uint64_t handle, bool is_surface)
{
    Texture *texture = texture_named(handle);
    return texture && !texture->is_destroyed && texture->is_surface == is_surface
               ? (Object *)texture
               : NULL;
}

static Status destroy(uint64_t handle, bool is_surface)
{
    if (!handle)
        return CUDA_SUCCESS;
    Object *object = live_object(handle, is_surface);
    if (!object)
        return CUDA_ERROR_INVALID_VALUE;
    object->texture.is_destroyed = true;
    object->texture.destroyed_by = call_site();
    arrfree(object->texture.levels);
    return CUDA_SUCCESS;
}

CUresult api_cuTexObjectCreate(CUtexObject *handle, const CUDA_RESOURCE_DESC *resource,
                               const CUDA_TEXTURE_DESC *sampling,
                               const CUDA_RESOURCE_VIEW_DESC *view)
{
    if (view)
        call_unsupported("with a resource view");
    return sampling ? create(handle, resource, sampling) : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuSurfObjectCreate(CUsurfObject *handle, const CUDA_RESOURCE_DESC *resource)
{
    return create(handle, resource, NULL);
}

CUresult api_cuTexObjectDestroy(CUtexObject handle)
{
    return destroy(handle, false);
}

CUresult api_cuSurfObjectDestroy(CUsurfObject handle)
{
    return destroy(handle, true);
}

CUresult api_cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUtexObject handle)
{
    const Object *object = live_object(handle, false);
    return object ? ANSWER(resource, object->resource) : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUsurfObject handle)
{
    const Object *object = live_object(handle, true);
    return object ? ANSWER(resource, object->resource) : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC *sampling, CUtexObject handle)
{
    const Object *object = live_object(handle, false);
    return object ? ANSWER(sampling, object->sampling) : CUDA_ERROR_INVALID_VALUE;
}

// It is an error to ask for the view of an object that has none.
CUresult api_cuTexObjectGetResourceViewDesc(UNUSED CUDA_RESOURCE_VIEW_DESC *view,
                                            UNUSED CUtexObject handle)
{
    return CUDA_ERROR_INVALID_VALUE;
}
