// Which texels a fetch takes, with what weights, and what their bits mean. The rules are those of
// "Texture Fetching" in CUDA's programming guide, and tests/conformance/textures.txt settles the
// rest.
#pragma once

#include "cpu/exec/warp.h"
#include "model/texture.h"

typedef struct {
    uint8_t axes; // of the coordinates; a cube has three
    bool is_layered, is_cube;
} Geometry;

typedef struct {
    double lane[WARP_SIZE];
} Reals;

// A warp's fetch. Only the members that its geometry and the texture call for need be set.
typedef struct {
    LaneMask lanes;
    Geometry geometry;
    bool is_whole;                 // the coordinates are integer texel indices
    bool gathers;                  // tld4: the four texels that a filter would blend
    bool has_level, has_gradients; // has_gradients implies has_level
    Words layers, offsets[3];
    Reals at[3], gradients[2][3], levels;
} Sample;

// One texel for each of some lanes.
typedef struct {
    LaneMask lanes, inside; // the rest of `lanes` take the border
    Words address[2];
    Reals weights;
} Tap;

enum { MOST_TAPS = 16 }; // a cube of texels in each of two levels

// Returns the number of taps. Texels with no weight are left out, except from a gather, and all
// lanes take part in the first tap. Modifies `sample`.
uint32_t sampler_taps(const Texture *texture, Sample *sample, Tap taps[MOST_TAPS]);

// A channel's value for filtering, from the bits of `stored` that begin at `shift`.
Words sampler_channel(const Texture *texture, const Words *stored, uint32_t shift);
uint32_t sampler_border(const Texture *texture, uint32_t channel);
// The most negative integer normalizes to just below -1, which is clamped only after filtering.
void sampler_finish(const Texture *texture, Words *values);
