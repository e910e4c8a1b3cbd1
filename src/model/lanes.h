// A warp's 32 lanes as vectors. The compiler turns each loop over lanes into a few vector
// instructions. What it cannot derive from a loop, such as masks, is spelled out here.
#pragma once

#include "base/base.h"
#include "model/race/stamp.h"

#include <immintrin.h>

typedef uint32_t Word;
typedef uint32_t LaneMask;
#define ALL_LANES UINT32_MAX
#define LOWER_HALF 0xffffU

#define FOR_LANES(lane) for (uint32_t lane = 0; lane < WARP_SIZE; lane++)

// Sets `lane` to each lane of the mask, lowest first.
#define FOR_LANES_IN(lane, mask)                                             \
    for (uint32_t lane##_left = (mask), lane = 0;                            \
         lane##_left && (lane = (uint32_t)__builtin_ctz(lane##_left), true); \
         lane##_left &= lane##_left - 1)

// A comparison of parts gives a bit for each lane.
#if defined(__AVX512BW__)
enum { PART_LANES = 16 };
#define SIGNS_OF(a) _mm512_movepi32_mask((__m512i)(a))
#define IS_BELOW(a, b) _mm512_cmplt_epu32_mask((__m512i)(a), (__m512i)((Part){0} + (b)))
#define DIFFERS(a, b) _mm512_cmpneq_epu32_mask((__m512i)(a), (__m512i)((Part){0} + (b)))
#define EQUALS(a, b) _mm512_cmpeq_epu32_mask((__m512i)(a), (__m512i)((Part){0} + (b)))
#define BLEND(to, from, lanes, part)                                                       \
    (Part) _mm512_mask_mov_epi32((__m512i)(to), (__mmask16)((lanes) >> (part)*PART_LANES), \
                                 (__m512i)(from))
#define IS_NAN(a) _mm512_cmpunord_ps_mask((__m512)(a), (__m512)(a))
#define IS_ZERO(a) (!DIFFERS(a, 0))
#else
#if defined(__AVX2__)
enum { PART_LANES = 8 };
#define SIGNS_OF(a) _mm256_movemask_ps((__m256)(a))
#define IS_NAN(a) SIGNS_OF(_mm256_cmp_ps((__m256)(a), (__m256)(a), _CMP_UNORD_Q))
#define IS_ZERO(a) _mm256_testz_si256((__m256i)(a), (__m256i)(a))
#else
enum { PART_LANES = 4 };
#define SIGNS_OF(a) _mm_movemask_ps((__m128)(a))
#define IS_NAN(a) SIGNS_OF(_mm_cmpunord_ps((__m128)(a), (__m128)(a)))
#define IS_ZERO(a) (!DIFFERS(a, 0))
#endif
#define IS_BELOW(a, b) SIGNS_OF((a) < (b))
#define DIFFERS(a, b) SIGNS_OF((a) != (b))
#define EQUALS(a, b) SIGNS_OF((a) == (b))
#define BLEND(to, from, lanes, index) \
    ((to) ^ (((to) ^ (from)) & (Part)((LANE_BITS.part[index] & (lanes)) != 0)))
#endif

// As many lanes as one of the processor's registers holds.
typedef Word Part __attribute__((vector_size(PART_LANES * sizeof(Word))));
enum { PARTS = WARP_SIZE / PART_LANES };
#define FOR_PARTS(part) for (uint32_t part = 0; part < PARTS; part++)

typedef union {
    _Alignas(64) Word lane[WARP_SIZE];
    Part part[PARTS];
} Words;

static const Words LANE_NUMBERS = {{
    0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
    16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
}};

static const Words LANE_BITS = {{
    1U << 0,  1U << 1,  1U << 2,  1U << 3,  1U << 4,  1U << 5,  1U << 6,  1U << 7,
    1U << 8,  1U << 9,  1U << 10, 1U << 11, 1U << 12, 1U << 13, 1U << 14, 1U << 15,
    1U << 16, 1U << 17, 1U << 18, 1U << 19, 1U << 20, 1U << 21, 1U << 22, 1U << 23,
    1U << 24, 1U << 25, 1U << 26, 1U << 27, 1U << 28, 1U << 29, 1U << 30, 1U << 31,
}};

// The mask of the lanes for which a comparison of parts holds.
#define PARTS_WHERE(index, comparison)                                   \
    ({                                                                   \
        LaneMask parts_found = 0;                                        \
        FOR_PARTS (index)                                                \
            parts_found |= (LaneMask)(comparison) << index * PART_LANES; \
        parts_found;                                                     \
    })

// The mask of the lanes for which `condition` holds.
#define LANES_WHERE(index, condition)                          \
    ({                                                         \
        Words lanes_found;                                     \
        FOR_LANES (index)                                      \
            lanes_found.lane[index] = -(Word)(condition);      \
        PARTS_WHERE(found, SIGNS_OF(lanes_found.part[found])); \
    })

static inline uint32_t first_lane(LaneMask lanes)
{
    return (uint32_t)__builtin_ctz(lanes);
}

static inline LaneMask lanes_set(const Words *predicate)
{
    return ~PARTS_WHERE(i, EQUALS(predicate->part[i], 0));
}

// The lanes that have this value. Mostly all do, which is quicker to see.
static inline LaneMask lanes_holding(const Words *words, Word value)
{
    Part differences = {0};
    FOR_PARTS (i)
        differences |= words->part[i] ^ value;
    return IS_ZERO(differences) ? ALL_LANES : PARTS_WHERE(i, EQUALS(words->part[i], value));
}

static inline Words words_of(Word value)
{
    Words words;
    FOR_PARTS (i)
        words.part[i] = (Part){0} + value;
    return words;
}

static inline void words_copy(Words *to, const Words *from)
{
    FOR_PARTS (i)
        to->part[i] = from->part[i];
}

static inline void words_blend(Words *to, const Words *from, LaneMask lanes)
{
    if (lanes == ALL_LANES)
        words_copy(to, from);
    else
        FOR_PARTS (i)
            to->part[i] = BLEND(to->part[i], from->part[i], lanes, i);
}
