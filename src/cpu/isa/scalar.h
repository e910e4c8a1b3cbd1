// What one lane computes, where that is too long for a row of the tables in *.def.
#pragma once

#include "base/base.h"

#include <math.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;
typedef unsigned __int128 u128;
typedef __int128 s128;
typedef float f32;
typedef double f64;

#define BIT_CAST(To, value) (*(To *)memcpy(&(To){0}, &(typeof(value)){value}, sizeof(To)))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)

// --- Integers

static inline u64 low_bits(u32 count)
{
    return count >= 64 ? UINT64_MAX : (1ULL << count) - 1;
}

// `value` has been extended to 64 bits, and `fill` is what lies above those.
static inline u64 extract_field(u64 value, u64 fill, bool is_signed, u8 position, u8 length)
{
    u64 shifted = position >= 64 ? fill : value >> position | (fill & ~low_bits(64 - position));
    bool is_negative = is_signed && length && shifted >> (MIN(length, 64) - 1) & 1;
    return is_negative ? shifted | ~low_bits(length) : shifted & low_bits(length);
}

static inline u64 insert_field(u64 field, u64 into, u8 position, u8 length)
{
    u64 mask = position >= 64 ? 0 : low_bits(length) << position;
    return (into & ~mask) | (field << position % 64 & mask);
}

static inline u32 highest_bit(u64 value)
{
    return value ? 63 - (u32)__builtin_clzll(value) : UINT32_MAX;
}

static inline u32 shift_to_top(u64 value, u32 top)
{
    return value ? top - highest_bit(value) : UINT32_MAX;
}

static inline u32 reverse_bits(u32 value)
{
    value = (value & 0x55555555U) << 1 | (value >> 1 & 0x55555555U);
    value = (value & 0x33333333U) << 2 | (value >> 2 & 0x33333333U);
    return __builtin_bswap32((value & 0x0f0f0f0fU) << 4 | (value >> 4 & 0x0f0f0f0fU));
}

static inline u32 find_nth_set(u32 mask, u32 base, s32 nth)
{
    if (nth == 0)
        return base < 32 && mask >> base & 1 ? base : UINT32_MAX;
    s32 step = nth > 0 ? 1 : -1;
    for (u32 bit = base; bit < 32; bit += step)
        if (mask >> bit & 1 && (nth -= step) == 0)
            return bit;
    return UINT32_MAX;
}

// Each nibble of `selector` picks one of the eight bytes, or with its top bit, that byte's sign.
static inline u32 permute_bytes(u32 low, u32 high, u32 selector)
{
    u32 result = 0;
    for (int i = 0; i < 4; i++) {
        u32 nibble = selector >> 4 * i;
        u32 byte = (nibble & 4 ? high : low) >> 8 * (nibble & 3) & 0xff;
        result |= (nibble & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

static inline u32 look_up_logic(u32 a, u32 b, u32 c, u32 table)
{
    u32 result = 0;
    for (int row = 0; row < 8; row++)
        result |=
            (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c) & -(table >> row & 1);
    return result;
}

#define SIGNED_24(value) ((s64)((s32)((u32)(value) << 8) >> 8))
#define UNSIGNED_24(value) ((u64)((value)&0xffffff))
#define DOT_2(A, B, a, b) \
    ((u32)((A)(a) * (B)(b)) + (u32)((A)((a) >> 8 * sizeof(A)) * (B)((b) >> 8)))
#define DOT_4(A, B, a, b) (DOT_2(A, B, a, b) + DOT_2(A, B, (a) >> 16, (b) >> 16))

// --- Floating point

static inline u32 canonical_bits(f32 value)
{
    return value != value ? 0x7fffffffU : BIT_CAST(u32, value); // the one NaN that a GPU makes
}

// If only one operand is NaN the result is the other, and -0 is below +0.
#define FLOAT_MIN(Bits, a, b)                                                  \
    ((a) != (a)   ? (b)                                                        \
     : (b) != (b) ? (a)                                                        \
     : (a) == (b) ? BIT_CAST(typeof(a), BIT_CAST(Bits, a) | BIT_CAST(Bits, b)) \
                  : MIN(a, b))
#define FLOAT_MAX(Bits, a, b)                                                  \
    ((a) != (a)   ? (b)                                                        \
     : (b) != (b) ? (a)                                                        \
     : (a) == (b) ? BIT_CAST(typeof(a), BIT_CAST(Bits, a) & BIT_CAST(Bits, b)) \
                  : MAX(a, b))

// Saturates a whole-valued float to `bits` bits. The bounds are powers of two, and so exact.
#define SATURATE_SIGNED(To, bits, a)                                     \
    ((a) >= (typeof(a))(1ULL << ((bits)-1))    ? (To)low_bits((bits)-1)  \
     : (a) <= -(typeof(a))(1ULL << ((bits)-1)) ? (To)~low_bits((bits)-1) \
                                               : (To)(a))
#define SATURATE_UNSIGNED(To, bits, a) \
    ((a) >= 2 * (typeof(a))(1ULL << ((bits)-1)) ? (To)low_bits(bits) : (a) > 0 ? (To)(a) : (To)0)

// A format narrower than float.
typedef struct {
    int exponent_bits, fraction_bits;
    bool has_infinity, lacks_nan;
} Format;

#define FORMAT_f16 ((Format){5, 10, .has_infinity = true})
#define FORMAT_bf16 ((Format){8, 7, .has_infinity = true})
#define FORMAT_tf32 ((Format){8, 10, .has_infinity = true})
#define FORMAT_e5m2 ((Format){5, 2, .has_infinity = true})
#define FORMAT_e4m3 ((Format){4, 3, .has_infinity = false})
#define FORMAT_e3m2 ((Format){3, 2, .lacks_nan = true})
#define FORMAT_e2m3 ((Format){2, 3, .lacks_nan = true})
#define FORMAT_e2m1 ((Format){2, 1, .lacks_nan = true})

static inline f64 power_of_two(int exponent)
{
    return BIT_CAST(f64, (u64)(exponent + 1023) << 52);
}

// What a NaN becomes: in a format that has none, the largest number.
static inline u32 format_nan(Format format)
{
    return (1U << (format.exponent_bits + format.fraction_bits)) - 1;
}

static inline u32 format_largest(Format format)
{
    return format_nan(format) -
           (format.has_infinity ? 1U << format.fraction_bits : !format.lacks_nan);
}

static inline f32 widen(u32 bits, Format format)
{
    int bias = (1 << (format.exponent_bits - 1)) - 1;
    u32 magnitude = bits & format_nan(format), largest = format_largest(format);
    f32 value = BIT_CAST(f32, magnitude << (23 - format.fraction_bits)) *
                BIT_CAST(f32, (u32)(2 * 127 - bias) << 23);
    if (magnitude > largest)
        value = format.has_infinity && magnitude == largest + 1 ? INFINITY : NAN;
    return bits & (format_nan(format) + 1) ? -value : value;
}

// Rounds in the current direction.
static inline u32 narrow(f64 value, Format format, bool stays_finite)
{
    int bias = (1 << (format.exponent_bits - 1)) - 1;
    int exponent = CLAMP((int)(BIT_CAST(u64, value) >> 52 & 0x7ff) - 1023, 1 - bias, bias + 2);
    f64 steps = fabs(rint(value * power_of_two(format.fraction_bits - exponent)));
    u32 magnitude = ((u32)(exponent + bias - 1) << format.fraction_bits) +
                    (u32)(s32)(steps < 0x1p20 ? steps : 0x1p20);

    bool rounds_outward = rint(copysign(0.75, value)) != 0 || fabs(value) == INFINITY;
    magnitude = MIN(magnitude, format_largest(format) + (rounds_outward && !stays_finite));
    u32 sign = BIT_CAST(s64, value) < 0 ? format_nan(format) + 1 : 0;
    return value != value ? format_nan(format) : sign | magnitude;
}

// The usual case of narrow(), in a tenth of the instructions. A sum rounds what is subnormal.
static inline u32 narrow_to_nearest(f32 value, Format format)
{
    u32 excess = 127 - ((1U << (format.exponent_bits - 1)) - 1), shift = 23 - format.fraction_bits;
    u32 bits = BIT_CAST(u32, value), magnitude = bits & INT32_MAX,
        unit = (excess + shift + 1) << 23;
    u32 normal =
            (magnitude - (excess << 23) + (1U << (shift - 1)) - 1 + (magnitude >> shift & 1)) >>
            shift,
        subnormal = BIT_CAST(u32, fabsf(value) + BIT_CAST(f32, unit)) - unit;
    magnitude = excess && magnitude < (excess + 1) << 23 ? subnormal
                                                         : MIN(normal, format_largest(format) + 1);
    return value != value ? format_nan(format)
                          : (bits >> 31) * (format_nan(format) + 1) | magnitude;
}

// ue8m0 is an exponent alone: the powers of two from -127 to 127, and NaN.
static inline f32 widen_scale(u8 bits)
{
    return bits == 0xff ? NAN : (f32)power_of_two(bits - 127);
}

// Rounds the magnitude in the current direction, which is up or toward zero.
static inline u32 narrow_scale(f64 value, bool stays_finite)
{
    int exponent = CLAMP((int)(BIT_CAST(u64, value) >> 52 & 0x7ff) - 1023, -127, 128);
    int bits = exponent + 127 + (rint(fabs(value) * power_of_two(-exponent)) > 1);
    return value != value ? 0xff : MIN(bits, 0xff - stays_finite);
}

#define SUM_TO_ODD(F, Bits)                                                     \
    static inline F sum_to_odd_##F(F a, F b)                                    \
    {                                                                           \
        F sum = a + b, part = sum - a, error = (a - (sum - part)) + (b - part); \
        Bits odd = (BIT_CAST(Bits, sum) - ((error < 0) != (sum < 0))) | 1;      \
        return (error > 0) | (error < 0) ? BIT_CAST(F, odd) : sum;              \
    }
SUM_TO_ODD(f32, u32)
SUM_TO_ODD(f64, u64)

static inline f32 flush_subnormal(f32 value)
{
    return fabsf(value) < 0x1p-126F ? copysignf(0, value) : value;
}
