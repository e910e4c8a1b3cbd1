// CUDA arrays. Each is an allocation with no padding between rows. The record outlives the array,
// so that a later use is reported as a use after free.
#pragma once

#include "model/texture.h"
#include "runtime/transfer.h"

#include <driver_types.h>

typedef struct {
    CUDA_ARRAY3D_DESCRIPTOR shape;
    TexelFormat format;
    TextureLevel layout;
    Allocation *memory;
    bool is_level; // of a mipmapped array, which owns it
} Array;

typedef struct {
    Array **levels; // stb_ds array
} Mipmap;

// NULL unless the handle is that of an array that has not been freed.
const Array *array_live(const void *handle);
const Mipmap *array_live_mipmap(const void *handle);
Region array_region(CUarray array);

// These return false for an invalid format, and end the run for an unsupported format.
bool array_texel_format(CUarray_format format, unsigned channels, TexelFormat *texel);
bool array_format_of_channels(const struct cudaChannelFormatDesc *description,
                              CUarray_format *format, unsigned *channels);
struct cudaChannelFormatDesc array_channels_of_format(CUarray_format format, unsigned channels);
