// From coordinates to texels: the face of a cube, the level, each axis, and then their product.
#include "cpu/sampler.h"

#include "cpu/scalar.h"

enum { WEIGHT_ONE = 256, OUTSIDE = -1 }; // a weight has 8 bits

// A place within a face, a layer or a volume.
typedef struct {
    uint32_t axes, slice;
    bool is_normalized;
    double at[3], gradients[2][3];
} Point;

// --- Cubes

// For each face, the axes of the direction that give its two coordinates, and their signs.
static const struct {
    int axis[2], sign[2];
} faces[CUBE_FACES] = {
    {{2, 1}, {-1, -1}}, {{2, 1}, {1, -1}}, {{0, 2}, {1, 1}},
    {{0, 2}, {1, -1}},  {{0, 1}, {1, -1}}, {{0, 1}, {-1, -1}},
};

static Point point_on_cube(const Sample *sample)
{
    const double *at = sample->at;
    uint32_t major = fabs(at[1]) >= fabs(at[0]);
    major = fabs(at[2]) >= fabs(at[major]) ? 2 : major;
    Point point = {.axes = 2, .slice = 2 * major + (at[major] < 0), .is_normalized = true};
    for (int i = 0; i < 2; i++) {
        int axis = faces[point.slice].axis[i];
        double scale = faces[point.slice].sign[i] / (2 * fabs(at[major]));
        point.at[i] = faces[point.slice].sign[i] * at[axis] / (2 * fabs(at[major])) + 0.5;
        for (int k = 0; k < 2; k++) {
            const double *gradient = sample->gradients[k];
            point.gradients[k][i] =
                scale * (gradient[axis] - at[axis] * gradient[major] / at[major]);
        }
    }
    return point;
}

static Point point_of(const Texture *texture, const Sample *sample)
{
    Point point = {.axes = MIN(sample->geometry.axes, texture->axes),
                   .is_normalized = texture->is_normalized && !sample->is_whole};
    memcpy(point.at, sample->at, sizeof point.at);
    memcpy(point.gradients, sample->gradients, sizeof point.gradients);
    uint32_t each = 1;
    if (sample->geometry.is_cube && texture->is_cube) {
        point = point_on_cube(sample);
        each = CUBE_FACES;
    }
    if (texture->is_layered)
        point.slice += each * MIN(sample->layer, texture->levels->size[2] / each - 1);
    return point;
}

// --- Axes

// The texel at or below a coordinate and the next one, with the weight of that.
typedef struct {
    int64_t texel[2];
    uint32_t weight;
} Pair;

static int64_t within(int64_t texel, int64_t size, TextureEdge edge)
{
    if (texel >= 0 && texel < size)
        return texel;
    if (edge == EDGE_BORDER)
        return OUTSIDE;
    if (edge == EDGE_CLAMP)
        return texel < 0 ? 0 : size - 1;
    int64_t period = edge == EDGE_WRAP ? size : 2 * size;
    texel = (texel % period + period) % period;
    return texel < size ? texel : period - 1 - texel;
}

// Far enough for any texture, and near enough to be an integer.
static double tame(double coordinate)
{
    const double far = 0x1p50;
    return coordinate != coordinate ? 0 : MAX(-far, MIN(coordinate, far));
}

static Pair pair_at(const Texture *texture, const Sample *sample, const Point *point, uint32_t axis,
                    uint32_t size)
{
    double at = tame(point->at[axis] * (point->is_normalized ? size : 1)) + sample->offsets[axis];
    Pair pair = {0};
    int64_t texel = (int64_t)floor(at);
    if (sample->gathers || (texture->filters && !sample->is_whole)) {
        int64_t fixed = (int64_t)floor((at - 0.5) * WEIGHT_ONE + 0.5);
        pair.weight = (uint64_t)fixed % WEIGHT_ONE;
        texel = (fixed - pair.weight) / WEIGHT_ONE;
    }
    TextureEdge edge = sample->is_whole ? EDGE_BORDER : texture->edges[axis];
    for (int i = 0; i < 2; i++)
        pair.texel[i] = within(texel + i, size, edge);
    return pair;
}

// --- Levels

// A corner has a bit for each axis, which picks one of its pair.
static Tap tap_at(const Texture *texture, const TextureLevel *level, const Pair pairs[3],
                  uint32_t corner, double weight)
{
    int64_t at[3];
    for (uint32_t axis = 0; axis < 3; axis++) {
        bool is_next = corner >> axis & 1;
        at[axis] = pairs[axis].texel[is_next];
        weight *=
            (double)(is_next ? pairs[axis].weight : WEIGHT_ONE - pairs[axis].weight) / WEIGHT_ONE;
    }
    if (at[0] == OUTSIDE || at[1] == OUTSIDE || at[2] == OUTSIDE)
        return (Tap){0, weight};
    return (Tap){texture_address(level, at[0] * texel_bytes(texture->format), at[1], at[2]),
                 weight};
}

static uint32_t taps_in_level(const Texture *texture, const Sample *sample, const Point *point,
                              const TextureLevel *level, double weight, Tap *taps)
{
    static const uint32_t gathered[] = {2, 3, 1, 0}; // counter-clockwise from the lower left
    Pair pairs[3] = {[2].texel = {point->slice}};
    uint32_t count = 0, blended = 0;
    for (uint32_t axis = 0; axis < point->axes; axis++) {
        pairs[axis] = pair_at(texture, sample, point, axis, level->size[axis]);
        blended |= (pairs[axis].weight != 0) << axis;
    }
    for (; sample->gathers && count < COUNT_OF(gathered); count++)
        taps[count] = tap_at(texture, level, pairs, gathered[count], weight);
    for (uint32_t corner = 0; !sample->gathers && corner <= blended; corner++)
        if (!(corner & ~blended))
            taps[count++] = tap_at(texture, level, pairs, corner, weight);
    return count;
}

// The level at which the longer gradient spans one texel.
static double level_of_gradients(const Texture *texture, const Point *point)
{
    double squares[2] = {0};
    for (int k = 0; k < 2; k++)
        for (uint32_t axis = 0; axis < point->axes; axis++) {
            double texels = point->gradients[k][axis] * texture->levels->size[axis];
            squares[k] += texels * texels;
        }
    return log2(MAX(squares[0], squares[1])) / 2;
}

uint32_t sampler_taps(const Texture *texture, const Sample *sample, Tap taps[MOST_TAPS])
{
    Point point = point_of(texture, sample);
    if (!texture->is_mipmapped || sample->gathers)
        return taps_in_level(texture, sample, &point, texture->levels, 1, taps);

    double level = sample->has_gradients ? level_of_gradients(texture, &point) : sample->level;
    level = fmin(fmax(level + texture->level_bias, texture->lowest_level), texture->highest_level);
    level = fmin(fmax(level, 0), (double)arrlen(texture->levels) - 1);
    if (!texture->blends_levels)
        level = floor(level + 0.5);
    const TextureLevel *finer = texture->levels + (int)level;
    double weight = floor((level - floor(level)) * WEIGHT_ONE) / WEIGHT_ONE;
    uint32_t count = taps_in_level(texture, sample, &point, finer, 1 - weight, taps);
    if (weight > 0)
        count += taps_in_level(texture, sample, &point, finer + 1, weight, taps + count);
    return count;
}

// --- Channels

uint32_t sampler_channel(const Texture *texture, uint32_t stored)
{
    TexelFormat format = texture->format;
    if (format.channel_bytes == 4)
        return stored;
    uint32_t spare = 32 - 8 * format.channel_bytes;
    bool is_signed = format.class == 's';
    s32 value = is_signed ? (s32)(stored << spare) >> spare : (s32)(stored << spare >> spare);
    if (format.class == 'f')
        return BIT_CAST(u32, (f32)widen(value, FORMAT_f16));
    if (!texture->scales)
        return value;
    f32 fraction = (f32)value / (f32)(UINT32_MAX >> spare >> is_signed);
    return BIT_CAST(u32, (f32)MAX(fraction, -1));
}

uint32_t sampler_border(const Texture *texture, uint32_t channel)
{
    return texture->border[channel];
}

uint32_t sampler_absent(const Texture *texture, uint32_t channel)
{
    return channel < 3 ? 0 : texture_gives_floats(texture) ? BIT_CAST(u32, 1.0F) : 1;
}
