// Moves lanes' values to and from memory. A "line" is a coalesced access: lane i has element i, and
// the elements of inactive lanes need not exist.
#pragma once

#include "model/lanes.h"

typedef Part UnalignedPart __attribute__((aligned(sizeof(Word))));

#ifdef __AVX512BW__

static inline __mmask16 part_mask(LaneMask lanes, uint32_t part)
{
    return (__mmask16)(lanes >> part * PART_LANES);
}

static inline void line_load(Words *to, const Word *line, LaneMask lanes)
{
    FOR_PARTS (i)
        to->part[i] = (Part)_mm512_mask_loadu_epi32((__m512i)to->part[i], part_mask(lanes, i),
                                                    line + i * PART_LANES);
}

// Returns the lanes that altered their element.
static inline LaneMask line_store(Word *line, const Words *from, LaneMask lanes)
{
    Words old = *from;
    line_load(&old, line, lanes);
    FOR_PARTS (i)
        _mm512_mask_storeu_epi32(line + i * PART_LANES, part_mask(lanes, i),
                                 (__m512i)from->part[i]);
    return PARTS_WHERE(i, DIFFERS(old.part[i], from->part[i]));
}

// The lanes whose byte lacks any of the bits.
static inline LaneMask line_lacking(const uint8_t *line, uint8_t bits, LaneMask lanes)
{
    return _mm256_mask_test_epi8_mask(lanes, ~_mm256_maskz_loadu_epi8(lanes, line),
                                      _mm256_set1_epi8((char)bits));
}

static inline void line_fill(uint8_t *line, uint8_t value, LaneMask lanes)
{
    _mm256_mask_storeu_epi8(line, lanes, _mm256_set1_epi8((char)value));
}

// Loads each lane's word, if the addresses in each SIMD part lie close together, as in a broadcast,
// and are aligned and within the `size` bytes at `start`. Otherwise returns false and changes
// nothing. Permuting two registers is several times as fast as a gather.
ALWAYS_INLINE bool words_pick(Words *to, const uint8_t *data, uint32_t size, const Words *addresses,
                              Word start, LaneMask lanes)
{
    enum { WINDOW = 2 * sizeof(Part) };
    if (size < WINDOW)
        return false;
    __m512i picked[PARTS];
    FOR_PARTS (i) {
        const Word *own = addresses->lane + i * PART_LANES;
        Word offset = MIN(MIN(own[0] - start, own[PART_LANES - 1] - start), size - WINDOW) & ~3U;
        __m512i within = (__m512i)(addresses->part[i] - (start + offset));
        if (_mm512_mask_test_epi32_mask(part_mask(lanes, i), within,
                                        _mm512_set1_epi32(~(WINDOW - 4))))
            return false;
        picked[i] = _mm512_permutex2var_epi32(_mm512_loadu_si512(data + offset),
                                              _mm512_srli_epi32(within, 2),
                                              _mm512_loadu_si512(data + offset + sizeof(Part)));
    }
    FOR_PARTS (i)
        to->part[i] =
            (Part)_mm512_mask_mov_epi32((__m512i)to->part[i], part_mask(lanes, i), picked[i]);
    return true;
}

static inline void words_gather(Words *to, const uint8_t *data, const Words *offsets,
                                LaneMask lanes)
{
    FOR_PARTS (i)
        to->part[i] = (Part)_mm512_mask_i32gather_epi32((__m512i)to->part[i], part_mask(lanes, i),
                                                        (__m512i)offsets->part[i], data, 1);
}

// Each lane takes the word of the lane that `sources` names.
static inline void words_permute(Words *to, const Words *from, const Words *sources)
{
    FOR_PARTS (i)
        to->part[i] = (Part)_mm512_permutex2var_epi32(
            (__m512i)from->part[0], (__m512i)sources->part[i], (__m512i)from->part[1]);
}

#else

enum { PART_MASK = (1 << PART_LANES) - 1 };

static inline bool fills_part(LaneMask lanes, uint32_t part)
{
    return (lanes >> part * PART_LANES & PART_MASK) == PART_MASK;
}

// The lanes in parts that are not full.
static inline LaneMask stragglers(LaneMask lanes)
{
    FOR_PARTS (i)
        lanes &= fills_part(lanes, i) ? ~((LaneMask)PART_MASK << i * PART_LANES) : ALL_LANES;
    return lanes;
}

// Avoids memcpy, which GCC compiles to a slow `rep movs` wherever it guesses that code is cold.
static inline void line_load(Words *to, const Word *line, LaneMask lanes)
{
    FOR_PARTS (i)
        if (fills_part(lanes, i))
            to->part[i] = ((const UnalignedPart *)line)[i];
    FOR_LANES_IN (lane, lanes == ALL_LANES ? 0 : stragglers(lanes))
        to->lane[lane] = line[lane];
}

static inline LaneMask line_store(Word *line, const Words *from, LaneMask lanes)
{
    LaneMask altered = 0;
    FOR_PARTS (i) {
        if (!fills_part(lanes, i))
            continue;
        altered |= (LaneMask)DIFFERS(((UnalignedPart *)line)[i], from->part[i]) << i * PART_LANES;
        ((UnalignedPart *)line)[i] = from->part[i];
    }
    FOR_LANES_IN (lane, lanes == ALL_LANES ? 0 : stragglers(lanes)) {
        altered |= (LaneMask)(line[lane] != from->lane[lane]) << lane;
        line[lane] = from->lane[lane];
    }
    return altered;
}

static inline LaneMask line_lacking(const uint8_t *line, uint8_t bits, LaneMask lanes)
{
    if (lanes == ALL_LANES)
        return LANES_WHERE(lane, (line[lane] & bits) != bits);
    LaneMask lacking = 0;
    FOR_LANES_IN (lane, lanes)
        lacking |= (LaneMask)((line[lane] & bits) != bits) << lane;
    return lacking;
}

static inline void line_fill(uint8_t *line, uint8_t value, LaneMask lanes)
{
    FOR_PARTS (i)
        if (fills_part(lanes, i))
            memset(line + i * PART_LANES, value, PART_LANES);
    FOR_LANES_IN (lane, lanes == ALL_LANES ? 0 : stragglers(lanes))
        line[lane] = value;
}

// Each source counts modulo the part's length.
static inline Part part_permute(Part from, Part sources)
{
#ifdef __AVX2__
    return (Part)_mm256_permutevar8x32_epi32((__m256i)from, (__m256i)sources);
#else
    for (int lane = 0; lane < PART_LANES; lane++)
        sources[lane] = from[sources[lane] % PART_LANES];
    return sources;
#endif
}

// As above, with a window of one part.
ALWAYS_INLINE bool words_pick(Words *to, const uint8_t *data, uint32_t size, const Words *addresses,
                              Word start, LaneMask lanes)
{
    if (lanes != ALL_LANES || size < sizeof(Part))
        return false;
    Part picked[PARTS], outside = {0};
    FOR_PARTS (i) {
        Word offset = MIN(addresses->lane[i * PART_LANES] - start, size - (Word)sizeof(Part)) & ~3U;
        Part within = addresses->part[i] - (start + offset);
        outside |= within;
        picked[i] = part_permute(*(const UnalignedPart *)(data + offset), within >> 2);
    }
    if (!IS_ZERO(outside & ~(Word)(sizeof(Part) - sizeof(Word))))
        return false;
    FOR_PARTS (i)
        to->part[i] = picked[i];
    return true;
}

static inline void words_gather(Words *to, const uint8_t *data, const Words *offsets,
                                LaneMask lanes)
{
    if (lanes == ALL_LANES)
        FOR_LANES (lane)
            to->lane[lane] = *(const Word *)(data + offsets->lane[lane]);
    else
        FOR_LANES_IN (lane, lanes)
            to->lane[lane] = *(const Word *)(data + offsets->lane[lane]);
}

static inline void words_permute(Words *to, const Words *from, const Words *sources)
{
    FOR_PARTS (i) {
        Part found = {0}, wanted = sources->part[i];
        FOR_PARTS (k)
            found |= part_permute(from->part[k], wanted) & (Part)(wanted / PART_LANES == k);
        to->part[i] = found;
    }
}

#endif
