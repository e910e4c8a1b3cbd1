// CUDA arrays. Each is an allocation whose rows follow each other with no gap. Its record outlives
// it, so that a later use is reported as one after a free.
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

// NULL unless the handle names one that has not been freed.
const Array *array_live(const void *handle);
const Mipmap *array_live_mipmap(const void *handle);
Region array_region(CUarray array);

// These fail for what is no format, and end the run for one that is not supported.
bool array_texel_format(CUarray_format format, unsigned channels, TexelFormat *texel);
bool array_format_of_channels(const struct cudaChannelFormatDesc *description,
                              CUarray_format *format, unsigned *channels);
struct cudaChannelFormatDesc array_channels_of_format(CUarray_format format, unsigned channels);
