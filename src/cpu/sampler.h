// Which texels a fetch takes, with what weights, and what their bits mean. The rules are those of
// "Texture Fetching" in CUDA's programming guide, and tests/conformance/textures.txt settles the
// rest.
#pragma once

#include "check/texture.h"

typedef struct {
    uint8_t axes; // of the coordinates; a cube has three
    bool is_layered, is_cube;
} Geometry;

// What one thread asks for.
typedef struct {
    Geometry geometry;
    bool is_whole; // the coordinates number texels
    bool gathers;  // it wants the four texels that a filter would blend
    bool has_gradients;
    uint32_t layer;
    double at[3], gradients[2][3], level;
    int32_t offsets[3];
} Sample;

typedef struct {
    uint64_t address; // 0 for the border
    double weight;
} Tap;

enum { MOST_TAPS = 16 }; // a cube of texels in each of two levels

// Returns how many there are. Those with no weight are left out, except from a gather.
uint32_t sampler_taps(const Texture *texture, const Sample *sample, Tap taps[MOST_TAPS]);

// A channel as a fetch returns it, from the low bits of `stored`.
uint32_t sampler_channel(const Texture *texture, uint32_t stored);
uint32_t sampler_border(const Texture *texture, uint32_t channel);
// What a fetch returns for a channel that the format lacks.
uint32_t sampler_absent(const Texture *texture, uint32_t channel);
