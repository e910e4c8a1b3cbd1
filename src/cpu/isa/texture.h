// The operations on texture and surface objects. Their operands come through the mailbox.
//
// Which memory they access is known only at run time. So ordinary accesses follow them in the code;
// the texture operation runs those for the lanes and addresses that it picks, then skips them.
// Every check thus sees a texel access as an ordinary one.
#pragma once

#include "cpu/exec/op.h"
#include "cpu/isa/sampler.h"

// Mailbox slots.
enum {
    TEXTURE_HANDLE = 0,
    TEXTURE_LAYER = 2,
    TEXTURE_AT = 3,
    TEXTURE_OFFSETS = 6,
    TEXTURE_LEVEL = 9, // or two gradients of three
    TEXTURE_OPERANDS = 15,
    TEXTURE_ADDRESS = 15,
    TEXTURE_TEXEL = 17, // what a load gives, and in the end the result
};

enum { TEXEL_SIZES = 5 }; // 1 to 16 bytes

typedef enum { BOUNDARY_TRAP, BOUNDARY_CLAMP, BOUNDARY_ZERO } Boundary;

#define TEXTURE_QUERIES                                                                       \
    MOD_width, MOD_height, MOD_depth, MOD_array_size, MOD_num_mipmap_levels, MOD_num_samples, \
        MOD_normalized_coords, MOD_filter_mode, MOD_addr_mode_0, MOD_addr_mode_1, MOD_addr_mode_2
typedef enum {
    QUERY_WIDTH,
    QUERY_HEIGHT,
    QUERY_DEPTH,
    QUERY_LAYERS,
    QUERY_LEVELS,
    QUERY_SAMPLES,
    QUERY_NORMALIZED,
    QUERY_FILTER,
    QUERY_EDGE, // and two more, for the other axes
} TextureQuery;

// The data of each of these operations.
typedef struct {
    bool is_surface;
    uint32_t operands; // a bit for each place in the mailbox that is filled
    Geometry geometry;

    bool is_whole, has_gradients, gathers, gives_halves;
    uint32_t channel; // that is gathered

    Boundary boundary;
    bool counts_texels; // x counts texels, not bytes

    TextureQuery query;
} TextureUse;

// Followed by one load operation for each texel size.
Handler run_fetch;
// Followed by one load, store or atomic.
Handler run_surface_access;
Handler run_texture_query;
