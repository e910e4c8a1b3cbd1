// From coordinates to texels: the cube face, the mip level, each axis, and then the axes combined.
#include "cpu/isa/sampler.h"

#include "cpu/isa/scalar.h"

enum { WEIGHT_ONE = 256, OUTSIDE = -1 }; // a weight has 8 bits

// What locates a sample, besides its coordinates.
typedef struct {
    uint32_t axes;
    bool is_normalized;
    Words slices; // the layer and the face
} Setting;

// --- Cubes

// For each face, the axes of the direction that give its two coordinates, and their signs.
static const struct {
    int axis[2], sign[2];
} faces[CUBE_FACES] = {
    {{2, 1}, {-1, -1}}, {{2, 1}, {1, -1}}, {{0, 2}, {1, 1}},
    {{0, 2}, {1, -1}},  {{0, 1}, {1, -1}}, {{0, 1}, {-1, -1}},
};

// Turns a direction into coordinates on a face, and returns that face.
static uint32_t project(Sample *sample, uint32_t lane)
{
    double at[3], gradients[2][3] = {0};
    for (int axis = 0; axis < 3; axis++) {
        at[axis] = sample->at[axis].lane[lane];
        for (int k = 0; sample->has_gradients && k < 2; k++)
            gradients[k][axis] = sample->gradients[k][axis].lane[lane];
    }
    uint32_t major = fabs(at[1]) >= fabs(at[0]);
    major = fabs(at[2]) >= fabs(at[major]) ? 2 : major;
    uint32_t face = 2 * major + (at[major] < 0);
    for (int i = 0; i < 2; i++) {
        int axis = faces[face].axis[i];
        double span = faces[face].sign[i] * 2 * fabs(at[major]);
        sample->at[i].lane[lane] = at[axis] / span + 0.5;
        for (int k = 0; sample->has_gradients && k < 2; k++)
            sample->gradients[k][i].lane[lane] =
                (gradients[k][axis] - at[axis] * gradients[k][major] / at[major]) / span;
    }
    return face;
}

static Setting settle(const Texture *texture, Sample *sample)
{
    bool is_cube = sample->geometry.is_cube && texture->is_cube;
    Setting setting = {.axes = MIN(sample->geometry.axes, texture->axes),
                       .is_normalized = is_cube || (texture->is_normalized && !sample->is_whole)};
    // A GPU treats a 1D fetch as 2D with y = 0, so filtering blends it with any border above.
    if (sample->geometry.axes == 1 && !sample->geometry.is_layered &&
        texture->edges[1] == EDGE_BORDER) {
        setting.axes = 2;
        sample->at[1] = (Reals){0};
        sample->offsets[1] = words_of(0);
    }
    FOR_LANES_IN (lane, is_cube ? sample->lanes : 0)
        setting.slices.lane[lane] = project(sample, lane);
    uint32_t each = is_cube ? CUBE_FACES : 1, last = texture->levels->size[2] / each - 1;
    if (texture->is_layered && sample->geometry.is_layered)
        FOR_LANES (lane)
            setting.slices.lane[lane] += each * MIN(sample->layers.lane[lane], last);
    return setting;
}

// --- Axes

// The texel at or below a coordinate and the next one, with the weight of the next.
typedef struct {
    Words texels[2], weights;
} Pair;

static void keep_within(Words *to, const Reals *texels, double step, double size, TextureEdge edge)
{
    double period = edge == EDGE_WRAP ? size : 2 * size;
    if (edge == EDGE_BORDER)
        FOR_LANES (lane) {
            double texel = texels->lane[lane] + step;
            to->lane[lane] = (s32)((texel >= 0) & (texel < size) ? texel : OUTSIDE);
        }
    else if (edge == EDGE_CLAMP)
        FOR_LANES (lane)
            to->lane[lane] = (s32)MAX(0, MIN(texels->lane[lane] + step, size - 1));
    else
        FOR_LANES (lane) {
            double texel = texels->lane[lane] + step;
            texel -= period * floor(texel / period);
            to->lane[lane] = (s32)(texel < size ? texel : period - 1 - texel);
        }
}

// Clamps a coordinate to a range that covers any texture, and in which texel indices are exact.
static double clamp_coordinate(double coordinate)
{
    const double far = 0x1p40;
    coordinate = coordinate == coordinate ? coordinate : 0;
    coordinate = MIN(coordinate, far);
    return MAX(coordinate, -far);
}

static void find_pair(Pair *pair, const Texture *texture, const Sample *sample,
                      const Setting *setting, uint32_t axis, double size)
{
    bool blends = sample->gathers || (texture->filters && !sample->is_whole);
    double scale = setting->is_normalized ? size : 1;
    Reals texels;
    FOR_LANES (lane) {
        double at = clamp_coordinate(sample->at[axis].lane[lane] * scale) +
                    (s32)sample->offsets[axis].lane[lane];
        double fixed = blends ? floor((at - 0.5) * WEIGHT_ONE + 0.5) / WEIGHT_ONE : floor(at);
        texels.lane[lane] = floor(fixed);
        pair->weights.lane[lane] = (s32)((fixed - floor(fixed)) * WEIGHT_ONE);
    }
    TextureEdge edge = sample->is_whole ? EDGE_BORDER : texture->edges[axis];
    for (int i = 0; i <= blends; i++)
        keep_within(&pair->texels[i], &texels, i, size, edge);
}

// --- Levels

// The texels that some lanes read from one mip level.
typedef struct {
    const TextureLevel *level;
    LaneMask lanes;
    Pair pairs[3];
} Cell;

// A GPU divides a weight along z, x and y in turn, and keeps only 8 bits of each part.
static Word split(Word whole, Word weight, bool wants_next)
{
    Word next = (whole * weight + WEIGHT_ONE / 2) / WEIGHT_ONE;
    return wants_next ? next : whole - next;
}

// A corner has a bit for each axis, which picks one of its pair.
static void add_corner(Tap *tap, const Texture *texture, const Cell *cell, uint32_t corner,
                       LaneMask lanes, const Reals *shares)
{
    const Words *x = &cell->pairs[0].texels[corner & 1],
                *y = &cell->pairs[1].texels[corner >> 1 & 1],
                *z = &cell->pairs[2].texels[corner >> 2];
    TextureLevel level = *cell->level;
    int64_t bytes = texel_bytes(texture->format);
    FOR_LANES (lane) {
        uint64_t address =
            texture_address(&level, x->lane[lane] * bytes, y->lane[lane], z->lane[lane]);
        bool takes = lanes & LANE_BITS.lane[lane];
        Word low = tap->address[0].lane[lane], high = tap->address[1].lane[lane];
        Word part = (s32)(shares->lane[lane] * WEIGHT_ONE);
        part = split(part, cell->pairs[2].weights.lane[lane], corner & 4);
        part = split(part, cell->pairs[0].weights.lane[lane], corner & 1);
        part = split(part, cell->pairs[1].weights.lane[lane], corner & 2);
        double old = tap->weights.lane[lane], weight = (double)(s32)part / WEIGHT_ONE;
        tap->address[0].lane[lane] = takes ? word_of(address, false) : low;
        tap->address[1].lane[lane] = takes ? word_of(address, true) : high;
        tap->weights.lane[lane] = takes ? weight : old;
    }
    tap->lanes |= lanes;
    tap->inside |=
        lanes & LANES_WHERE(lane, (s32)(x->lane[lane] | y->lane[lane] | z->lane[lane]) != OUTSIDE);
}

// Lanes that use different levels share their taps. Returns the new number of taps.
static uint32_t add_cell(Tap *taps, uint32_t count, const Texture *texture, const Sample *sample,
                         const Setting *setting, Cell *cell, const Reals *shares)
{
    static const uint32_t gathered[] = {2, 3, 1, 0}; // counter-clockwise from the lower left
    LaneMask blending[3] = {0};
    for (uint32_t axis = 0; axis < 3; axis++) {
        Pair *pair = &cell->pairs[axis];
        if (axis < setting->axes) {
            find_pair(pair, texture, sample, setting, axis, cell->level->size[axis]);
            blending[axis] = LANES_WHERE(lane, pair->weights.lane[lane] != 0);
        } else {
            pair->texels[0] = pair->texels[1] = axis == 2 ? setting->slices : words_of(0);
            pair->weights = words_of(0);
        }
    }
    uint32_t next = 0;
    for (uint32_t i = 0; i < (sample->gathers ? COUNT_OF(gathered) : 1U << setting->axes); i++) {
        LaneMask lanes = cell->lanes;
        for (uint32_t axis = 0; axis < 3 && !sample->gathers; axis++)
            lanes &= i >> axis & 1 ? blending[axis] : ALL_LANES;
        if (!lanes)
            continue;
        if (next == count)
            taps[count++] = (Tap){0};
        add_corner(&taps[next++], texture, cell, sample->gathers ? gathered[i] : i, lanes, shares);
    }
    return count;
}

// The mip level. With gradients, it is the level at which the longer gradient spans one texel.
static double level_of(const Texture *texture, const Sample *sample, uint32_t axes, uint32_t lane)
{
    double squares[2] = {0};
    for (int k = 0; sample->has_gradients && k < 2; k++)
        for (uint32_t axis = 0; axis < axes; axis++) {
            double texels = sample->gradients[k][axis].lane[lane] * texture->levels->size[axis];
            squares[k] += texels * texels;
        }
    double level =
        sample->has_gradients ? log2(MAX(squares[0], squares[1])) / 2 : sample->levels.lane[lane];
    level += sample->has_level ? texture->level_bias : 0;
    level = fmin(fmax(level, texture->lowest_level), texture->highest_level);
    level = fmin(fmax(level, 0), (double)arrlen(texture->levels) - 1);
    return texture->blends_levels ? floor(level * WEIGHT_ONE) / WEIGHT_ONE : floor(level + 0.5);
}

uint32_t sampler_taps(const Texture *texture, Sample *sample, Tap taps[MOST_TAPS])
{
    Setting setting = settle(texture, sample);
    Reals levels = {0}, shares;
    FOR_LANES_IN (lane, texture->is_mipmapped && !sample->gathers ? sample->lanes : 0)
        levels.lane[lane] = level_of(texture, sample, setting.axes, lane);

    uint32_t count = 0;
    for (int coarser = 0; coarser <= texture->blends_levels; coarser++) {
        FOR_LANES (lane) {
            double beyond = levels.lane[lane] - floor(levels.lane[lane]);
            shares.lane[lane] = coarser ? beyond : 1 - beyond;
        }
        uint32_t added = 0;
        for (LaneMask left = sample->lanes & LANES_WHERE(lane, shares.lane[lane] > 0); left;) {
            int finer = (int)levels.lane[first_lane(left)];
            Cell cell;
            cell.level = texture->levels + finer + coarser;
            cell.lanes = left & LANES_WHERE(lane, (int)levels.lane[lane] == finer);
            added = add_cell(taps + count, added, texture, sample, &setting, &cell, &shares);
            left &= ~cell.lanes;
        }
        count += added;
    }
    return count;
}

// --- Channels

Words sampler_channel(const Texture *texture, const Words *stored, uint32_t shift)
{
    TexelFormat format = texture->format;
    uint32_t spare = 32 - 8 * format.channel_bytes;
    bool is_signed = format.class == 's';
    f32 largest = (f32)(UINT32_MAX >> spare >> is_signed);
    Words values;
    FOR_LANES (lane) {
        Word top = stored->lane[lane] << (spare - shift);
        values.lane[lane] = is_signed ? (Word)((s32)top >> spare) : top >> spare;
    }
    if (format.class == 'f' && spare)
        FOR_LANES (lane)
            values.lane[lane] = BIT_CAST(u32, (f32)widen(values.lane[lane], FORMAT_f16));
    else if (texture->scales)
        FOR_LANES (lane)
            values.lane[lane] = BIT_CAST(u32, (f32)(s32)values.lane[lane] / largest);
    return values;
}

void sampler_finish(const Texture *texture, Words *values)
{
    if (texture->scales)
        FOR_LANES (lane)
            values->lane[lane] = BIT_CAST(u32, (f32)MAX(BIT_CAST(f32, values->lane[lane]), -1));
}

// The border color is first converted to the texture's format, which favors the smaller value.
uint32_t sampler_border(const Texture *texture, uint32_t channel)
{
    TexelFormat format = texture->format;
    Word stored = texture->border[channel];
    f32 colour = BIT_CAST(f32, stored);
    if (!stored || format.channel_bytes == 4)
        return stored;
    if (format.class == 'f') {
        stored = narrow(colour, FORMAT_f16, false);
        stored -= fabsf(widen(stored, FORMAT_f16)) > fabsf(colour);
    } else if (texture->scales) {
        bool is_signed = format.class == 's';
        f32 largest = (f32)low_bits(8 * format.channel_bytes - is_signed);
        stored = (s32)ceilf(fminf(fmaxf(colour, is_signed ? -1 : 0), 1) * largest - 0.5F);
    }
    Words words = words_of(stored);
    return sampler_channel(texture, &words, 0).lane[0];
}
