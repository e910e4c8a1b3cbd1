// Texture and surface objects, which the host creates and an engine reads. The caller holds the
// lock of runtime/call.h, or is an engine that runs under that lock.
#pragma once

#include "model/allocation.h"

// In CUDA's order.
typedef enum { EDGE_WRAP, EDGE_CLAMP, EDGE_MIRROR, EDGE_BORDER } TextureEdge;

enum { CUBE_FACES = 6 };

typedef struct {
    char class; // 'u', 's' or 'f'
    uint8_t channel_bytes, channels;
} TexelFormat;

// One level of a mipmap, or the whole of a texture that has no mipmap.
typedef struct {
    uint64_t address, pitch;
    uint32_t size[3]; // each at least 1; the last also counts layers and faces
} TextureLevel;

typedef struct {
    bool is_surface, is_destroyed;
    uint8_t device; // that was current when it was created
    HostCall made_by, destroyed_by;

    TexelFormat format;
    uint32_t axes;  // not counting layers and faces
    bool is_buffer; // one row of linear memory, which is neither clamped nor filtered
    bool is_layered, is_cube, is_mipmapped;
    TextureLevel *levels; // stb_ds array

    TextureEdge edges[3];
    bool is_normalized; // its coordinates run from 0 to 1
    bool scales;        // its integers are read as normalized floats
    bool filters, blends_levels, is_anisotropic;
    float level_bias, lowest_level, highest_level;
    uint32_t border[4]; // floats, or integers if the texture returns integers
} Texture;

// Returns its handle. The record must stay for ever, so that a stale handle can be explained.
uint64_t texture_add(Texture *texture);
// The object, live or destroyed, or NULL.
Texture *texture_named(uint64_t handle);

// If the handle is a surface's, uninitialized bytes in its array are no longer reported.
void texture_excuse(uint64_t handle, Exemption excuse);

// Why the last object could not be made, which is the likely cause of a bad handle; or NULL.
extern const char *texture_last_refusal;

static inline uint32_t texel_bytes(TexelFormat format)
{
    return (uint32_t)format.channel_bytes * format.channels;
}

static inline bool texture_gives_floats(const Texture *texture)
{
    return texture->format.class == 'f' || texture->scales;
}

// `x` is in bytes.
static inline uint64_t texture_address(const TextureLevel *level, int64_t x, int64_t y, int64_t z)
{
    return level->address + (z * level->size[1] + y) * level->pitch + x;
}
