// What a part of a warp computes, where the compiler would not find the processor's instruction.
#pragma once

#include "cpu/isa/scalar.h"
#include "model/lanes.h"

typedef s32 SignedPart __attribute__((vector_size(sizeof(Part))));
typedef u64 WidePart __attribute__((vector_size(sizeof(Part))));

#if defined(__AVX512BW__)
#define SIMD(name, a, b) (Part) _mm512_##name((__m512i)(a), (__m512i)(b))
#elif defined(__AVX2__)
#define SIMD(name, a, b) (Part) _mm256_##name((__m256i)(a), (__m256i)(b))
#else
#define SIMD(name, a, b) (Part) _mm_##name((__m128i)(a), (__m128i)(b))
#endif

// --- Numbers of two words. Half of the lanes go to each of two parts, in an order that is cheap.

static inline void part_join(WidePart wide[2], Part low, Part high)
{
    wide[0] = (WidePart)SIMD(unpacklo_epi32, low, high);
    wide[1] = (WidePart)SIMD(unpackhi_epi32, low, high);
}

static inline void part_split(const WidePart wide[2], Part *low, Part *high)
{
    Part first = SIMD(unpacklo_epi32, wide[0], wide[1]),
         second = SIMD(unpackhi_epi32, wide[0], wide[1]);
    *low = SIMD(unpacklo_epi32, first, second);
    *high = SIMD(unpackhi_epi32, first, second);
}

static inline Part part_carry(Part sum, Part term)
{
    return -(Part)(sum < term);
}

static inline Part part_high_product(Part a, Part b)
{
    WidePart even = (WidePart)SIMD(mul_epu32, a, b),
             odd = (WidePart)SIMD(mul_epu32, (WidePart)a >> 32, (WidePart)b >> 32);
    return (Part)(even >> 32 | (odd & ~(u64)UINT32_MAX));
}

static inline Part part_signed_high_product(Part a, Part b)
{
    return part_high_product(a, b) - ((Part)((SignedPart)a >> 31) & b) -
           ((Part)((SignedPart)b >> 31) & a);
}

// --- 16-bit floats, each in the low half of a word

#if defined(__AVX512BW__)

#define part_widen_f16(a) (Part) _mm512_cvtph_ps(_mm512_cvtepi32_epi16((__m512i)(a)))
#define ROUND_TO_F16(a) (Part) _mm512_cvtepu16_epi32(_mm512_cvtps_ph((__m512)(a), 0))

#elif defined(__AVX2__)

static inline Part part_widen_f16(Part a)
{
    __m256i halves = (__m256i)(a & UINT16_MAX);
    return (Part)_mm256_cvtph_ps(
        _mm_packus_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1)));
}

#define ROUND_TO_F16(a) (Part) _mm256_cvtepu16_epi32(_mm256_cvtps_ph((__m256)(a), 0))

#else

static inline Part part_widen_f16(Part a)
{
    for (int lane = 0; lane < PART_LANES; lane++)
        a[lane] = BIT_CAST(u32, widen(a[lane] & UINT16_MAX, FORMAT_f16));
    return a;
}

#endif

// As narrow_to_nearest().
static inline Part part_narrow_to_f16(Part a)
{
#ifdef ROUND_TO_F16
    Part is_nan = (Part)((SignedPart)(a & INT32_MAX) > BIT_CAST(s32, INFINITY));
    return (ROUND_TO_F16(a) & ~is_nan) | (format_nan(FORMAT_f16) & is_nan);
#else
    for (int lane = 0; lane < PART_LANES; lane++)
        a[lane] = narrow_to_nearest(BIT_CAST(f32, (u32)a[lane]), FORMAT_f16);
    return a;
#endif
}

// --- Shifts by 32 or more give 0

#ifdef __AVX2__

#define part_up(a, count) SIMD(sllv_epi32, a, count)
#define part_down(a, count) SIMD(srlv_epi32, a, count)

// As permute_bytes().
static inline Part part_permute_bytes(Part low, Part high, Part selector)
{
    typedef s8 Bytes __attribute__((vector_size(sizeof(Part))));
    Part pairs = (selector & 0xff) | (selector & 0xff00) << 8,
         nibbles = (pairs & 0x000f000f) | (pairs & 0x00f000f0) << 4,
         sources = (nibbles & 0x03030303) | LANE_NUMBERS.part[0] % 4 * 0x04040404,
         is_high = (Part)((Bytes)(nibbles & 0x04040404) > 0), is_sign = (Part)((Bytes)nibbles > 7);
    Part bytes = (SIMD(shuffle_epi8, high, sources) & is_high) |
                 (SIMD(shuffle_epi8, low, sources) & ~is_high);
    return ((Part)((Bytes)bytes < 0) & is_sign) | (bytes & ~is_sign);
}

#else

#define part_up(a, count) ((a) << (count) % 32 & (Part)((count) < 32))
#define part_down(a, count) ((a) >> (count) % 32 & (Part)((count) < 32))

static inline Part part_permute_bytes(Part low, Part high, Part selector)
{
    for (int lane = 0; lane < PART_LANES; lane++)
        low[lane] = permute_bytes(low[lane], high[lane], selector[lane]);
    return low;
}

#endif
