// The modifiers of floating-point instructions, and conversions between all types. A float is
// opened into a float or a double, worked on, and closed into the format that it is stored in.
#include "cpu/lower/lower.h"

#include "cpu/isa/compute.h"
#include "cpu/isa/scalar.h"

#include <stdio.h>

typedef struct {
    char text[40];
} Opcode;

static Opcode conversion(const char *to, const char *from)
{
    Opcode opcode;
    snprintf(opcode.text, sizeof opcode.text, "cvt.%s.%s", to, from);
    return opcode;
}

static const char *working_format(Value value)
{
    return value.count == 2 ? "f64" : "f32";
}

static Value step(Lowering *lowering, const char *name, Value value)
{
    return COMPUTE(lowering, conversion(name, working_format(value)).text, value);
}

bool is_narrow_float(const char *format)
{
    return strcmp(format, "f32") != 0 && strcmp(format, "f64") != 0;
}

uint32_t split_packed_type(char name[8])
{
    if (!ends_with(name, "x2"))
        return 1;
    name[strlen(name) - 2] = '\0';
    return 2;
}

FloatModifiers take_float_modifiers(Lowering *lowering)
{
    int rounding = take_one_of(lowering, "rn rz rm rp");
    return (FloatModifiers){
        .rounding = MAX(rounding, ROUND_NEAREST),
        .flushes = take(lowering, "ftz"),
        .saturates = take(lowering, "sat"),
        .is_relu = take(lowering, "relu"),
        .stays_finite = take(lowering, "satfinite"),
    };
}

Value compute_rounded(Lowering *lowering, const char *opcode, const Value operands[4], int rounding)
{
    Value result = compute(lowering, opcode, operands);
    if (rounding != ROUND_NEAREST) {
        arrlast(lowering->code->ops).run = run_rounded;
        arrlast(lowering->code->ops).mode = (uint8_t)rounding;
    }
    return result;
}

// Zero for what is subnormal in `format`, or would be once it is rounded to that precision.
Value float_flush(Lowering *lowering, Value value, const char *format)
{
    f64 smallest = strcmp(format, "f16") == 0 ? 0x1p-14 - 0x1p-26
                   : strcmp(format, "f64")    ? 0x1p-126
                                              : 0x1p-1022;
    Value bound = value.count == 2 ? constant64(lowering, BIT_CAST(u64, smallest))
                                   : constant(lowering, BIT_CAST(u32, (f32)smallest));
    return COMPUTE(lowering, conversion("ftz", working_format(value)).text, value, bound);
}

Value float_open(Lowering *lowering, Value bits, const char *format, FloatModifiers modifiers)
{
    if (is_narrow_float(format))
        bits = step(lowering, "f64", COMPUTE(lowering, conversion("f32", format).text, bits));
    return modifiers.flushes ? float_flush(lowering, bits, format) : bits;
}

static Value change_format(Lowering *lowering, Value value, const char *format,
                           FloatModifiers modifiers)
{
    if (strcmp(format, working_format(value)) == 0)
        return value;
    if (is_narrow_float(format) && value.count == 1)
        value = step(lowering, "f64", value);
    char to[24];
    snprintf(to, sizeof to, "%s%s", modifiers.stays_finite ? "satfinite." : "", format);
    return compute_rounded(lowering, conversion(to, working_format(value)).text, (Value[4]){value},
                           modifiers.rounding);
}

Value float_close(Lowering *lowering, Value value, const char *format, FloatModifiers modifiers)
{
    if (modifiers.is_relu)
        value = step(lowering, "relu", value);
    if (modifiers.saturates)
        value = step(lowering, "sat", value);
    if (modifiers.flushes && is_narrow_float(format))
        return change_format(lowering, float_flush(lowering, value, format), format, modifiers);
    value = change_format(lowering, value, format, modifiers);
    return modifiers.flushes ? float_flush(lowering, value, format) : value;
}

// --- cvt

typedef struct {
    PtxType to, from;
    char to_name[8], from_name[8];
    int whole; // how it rounds to a whole number, or -1
    bool ties_away;
    FloatModifiers modifiers;
} Conversion;

static Value clamp_integer(Lowering *lowering, Value value, PtxType from, bool to_signed,
                           uint32_t bits)
{
    Value largest = constant64(lowering, low_bits(bits - to_signed));
    value = extend(lowering, value, from, 8);
    if (from.class == 's')
        value = COMPUTE(lowering, "max.s64", value,
                        constant64(lowering, to_signed ? ~low_bits(bits - 1) : 0));
    return COMPUTE(lowering, from.class == 's' && to_signed ? "min.s64" : "min.u64", value,
                   largest);
}

static Value integer_to_integer(Lowering *lowering, const Conversion *how, Value value)
{
    if (how->modifiers.saturates)
        value = clamp_integer(lowering, value, how->from, how->to.class == 's', 8 * how->to.bytes);
    else if (how->to.bytes > how->from.bytes)
        value = extend(lowering, value, how->from, how->to.bytes);
    value.count = (how->to.bytes + 3) / 4;
    return value;
}

static Value integer_to_float(Lowering *lowering, const Conversion *how, Value value)
{
    value = extend(lowering, value, how->from, 4);
    const char *from = how->from.class == 's' ? (value.count == 2 ? "s64" : "s32")
                                              : (value.count == 2 ? "u64" : "u32");
    const char *to = is_narrow_float(how->to_name) ? "f64" : how->to_name;
    value = compute_rounded(lowering, conversion(to, from).text, (Value[4]){value},
                            how->modifiers.rounding);
    return float_close(lowering, value, how->to_name, how->modifiers);
}

// In a conversion, .ftz is about 32-bit floats alone. A GPU ignores it on the way to an f16.
static FloatModifiers modifiers_for(const Conversion *how, const char *format)
{
    FloatModifiers modifiers = how->modifiers;
    modifiers.flushes &= strcmp(format, "f32") == 0 && strcmp(how->to_name, "f16") != 0;
    return modifiers;
}

static Value from_float(Lowering *lowering, const Conversion *how, Value value)
{
    static const char *const roundings[] = {"rni", "rzi", "rmi", "rpi"};
    if (is_narrow_float(how->from_name))
        value = COMPUTE(lowering, conversion("f32", how->from_name).text, value);
    else
        value = float_open(lowering, value, how->from_name, modifiers_for(how, how->from_name));

    bool to_integer = how->to.class != 'f';
    if (how->whole >= 0 && !(to_integer && how->whole == ROUND_ZERO))
        value = step(lowering, roundings[how->whole], value);
    if (how->ties_away)
        value = step(lowering, "rna", step(lowering, "f64", value));
    return to_integer
               ? step(lowering, how->to_name, value)
               : float_close(lowering, value, how->to_name, modifiers_for(how, how->to_name));
}

// A pair comes from two operands, the upper number first, or from the halves of one.
static Value to_pair(Lowering *lowering, const Conversion *how, bool from_pair)
{
    Value halves[2];
    for (uint32_t half = 0; half < 2; half++) {
        Value source = read_at(lowering, from_pair ? 1 : 2 - half, how->from);
        source = field_of(lowering, source, from_pair ? half * 4 * how->from.bytes : 0);
        halves[half] = from_float(lowering, how, source);
    }
    uint32_t bits = 4 * how->to.bytes;
    return with_field(lowering, halves[0], halves[1], bits, bits);
}

// cvt.pack.sat: two integers, clamped, shifted in below a third.
static void lower_pack(Lowering *lowering)
{
    int narrow_type = take_one_of(lowering, "u2 s2 u4 s4 u8 s8 u16 s16");
    if (narrow_type < 0 || !take(lowering, "sat") || !take(lowering, "s32"))
        lower_unsupported(lowering);
    uint32_t bits = 2U << narrow_type / 2;
    Value packed = take(lowering, "b32") ? read_at(lowering, 3, TYPE_B32) : constant(lowering, 0);
    for (uint32_t index = 1; index <= 2; index++) {
        Value item = clamp_integer(lowering, read_at(lowering, index, TYPE_B32), (PtxType){'s', 4},
                                   narrow_type % 2, bits);
        packed = COMPUTE(lowering, "shl.b32", packed, constant(lowering, bits));
        packed = COMPUTE(lowering, "bfi.b32", word_value(item.word[0]), packed,
                         constant(lowering, 0), constant(lowering, bits));
    }
    write_at(lowering, 0, packed, TYPE_B32);
}

void lower_convert(Lowering *lowering)
{
    if (take(lowering, "pack")) {
        lower_pack(lowering);
        return;
    }
    Conversion how = {0};
    how.modifiers = take_float_modifiers(lowering);
    how.whole = take_one_of(lowering, "rni rzi rmi rpi");
    how.ties_away = take(lowering, "rna");
    how.from = take_type(lowering, how.from_name);
    how.to = take_type(lowering, how.to_name);
    bool from_pair = split_packed_type(how.from_name) == 2;

    Value result;
    if (split_packed_type(how.to_name) == 2)
        result = to_pair(lowering, &how, from_pair);
    else if (how.from.class == 'f')
        result = from_float(lowering, &how, read_at(lowering, 1, how.from));
    else if (how.to.class == 'f')
        result = integer_to_float(lowering, &how, read_at(lowering, 1, how.from));
    else
        result = integer_to_integer(lowering, &how, read_at(lowering, 1, how.from));
    write_at(lowering, 0, result, how.to);
}
