// The modifiers of floating-point instructions, and conversions between all types. A float is
// widened ("opened") to a float or a double, computed on, and rounded ("closed") to its own format.
#include "cpu/lower/lower.h"

#include "cpu/isa/compute.h"
#include "cpu/isa/scalar.h"

static Opcode conversion(TypeName to, TypeName from)
{
    return (Opcode){.operation = PTX_cvt, .types = {to, from}};
}

static TypeName working_format(Value value)
{
    return value.count == 2 ? TYPE_f64 : TYPE_f32;
}

static Value convert(Lowering *lowering, Value value, TypeName to, TypeName from)
{
    return compute_rounded(lowering, conversion(to, from), (Value[4]){value}, ROUND_NEAREST);
}

// Applies one modifier of cvt. `bound` is for .ftz alone.
static Value apply(Lowering *lowering, Modifier modifier, Value value, Value bound)
{
    Opcode opcode = opcode_with(conversion(working_format(value), TYPE_none), modifier, true);
    return compute(lowering, &opcode, (Value[4]){value, bound});
}

static Value widened(Lowering *lowering, Value value)
{
    return convert(lowering, value, TYPE_f64, working_format(value));
}

FloatModifiers take_float_modifiers(Lowering *lowering)
{
    int rounding = TAKE_ONE_OF(lowering, MOD_rn, MOD_rz, MOD_rm, MOD_rp);
    return (FloatModifiers){
        .rounding = MAX(rounding, ROUND_NEAREST),
        .flushes = take(lowering, MOD_ftz),
        .saturates = take(lowering, MOD_sat),
        .is_relu = take(lowering, MOD_relu),
        .stays_finite = take(lowering, MOD_satfinite),
    };
}

Value compute_rounded(Lowering *lowering, Opcode opcode, const Value operands[4], int rounding)
{
    Value result = compute(lowering, &opcode, operands);
    if (rounding != ROUND_NEAREST) {
        arrlast(lowering->code->ops).run = run_rounded;
        arrlast(lowering->code->ops).mode = (uint8_t)rounding;
    }
    return result;
}

// Zero for what is subnormal in `format`, or would be once it is rounded to that precision.
Value float_flush(Lowering *lowering, Value value, TypeName format)
{
    f64 smallest = format == TYPE_f16   ? 0x1p-14 - 0x1p-26
                   : format != TYPE_f64 ? 0x1p-126
                                        : 0x1p-1022;
    Value bound = value.count == 2 ? constant64(lowering, BIT_CAST(u64, smallest))
                                   : constant(lowering, BIT_CAST(u32, (f32)smallest));
    return apply(lowering, MOD_ftz, value, bound);
}

// A float has more than twice the digits of an f16, and the range for its products. So rounding to
// one on the way changes no result.
TypeName float_working_format(TypeName format, FloatModifiers modifiers)
{
    bool is_plain_half = format == TYPE_f16 && modifiers.rounding == ROUND_NEAREST &&
                         !modifiers.flushes && !modifiers.is_approximate;
    return is_plain_half ? TYPE_f32 : is_narrow_float(format) ? TYPE_f64 : format;
}

Value float_open(Lowering *lowering, Value bits, TypeName format, FloatModifiers modifiers)
{
    if (is_narrow_float(format))
        bits = convert(lowering, bits, TYPE_f32, format);
    if (is_narrow_float(format) && float_working_format(format, modifiers) == TYPE_f64)
        bits = widened(lowering, bits);
    return modifiers.flushes ? float_flush(lowering, bits, format) : bits;
}

static Value change_format(Lowering *lowering, Value value, TypeName format,
                           FloatModifiers modifiers)
{
    if (format == working_format(value))
        return value;
    if ((format == TYPE_f16 || format == TYPE_bf16) && value.count == 1 &&
        modifiers.rounding == ROUND_NEAREST && !modifiers.stays_finite)
        return compute_rounded(lowering, opcode_with(conversion(format, TYPE_f32), MOD_rn, true),
                               (Value[4]){value}, ROUND_NEAREST);
    if (is_narrow_float(format) && value.count == 1)
        value = widened(lowering, value);
    Opcode opcode = opcode_with(conversion(format, working_format(value)), MOD_satfinite,
                                modifiers.stays_finite);
    return compute_rounded(lowering, opcode, (Value[4]){value}, modifiers.rounding);
}

Value float_close(Lowering *lowering, Value value, TypeName format, FloatModifiers modifiers)
{
    if (modifiers.is_relu)
        value = apply(lowering, MOD_relu, value, (Value){0});
    if (modifiers.saturates)
        value = apply(lowering, MOD_sat, value, (Value){0});
    if (modifiers.flushes && is_narrow_float(format))
        return change_format(lowering, float_flush(lowering, value, format), format, modifiers);
    value = change_format(lowering, value, format, modifiers);
    return modifiers.flushes ? float_flush(lowering, value, format) : value;
}

// --- cvt

typedef struct {
    PtxType to, from;
    TypeName to_name, from_name; // for a packed pair, the type of one element
    int whole;                   // the integer rounding mode (.rni and the like), or -1
    bool ties_away;
    FloatModifiers modifiers;
} Conversion;

Value clamp_integer(Lowering *lowering, Value value, PtxType from, bool to_signed, uint32_t bits)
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
    else if (lowering->instruction->takes & lowering->decoder->watched && how->from.class == 'u')
        value = COMPUTE(lowering, "mul.wide.u32", value, constant(lowering, 1)); // see wrapped.h
    else if (how->to.bytes > how->from.bytes)
        value = extend(lowering, value, how->from, how->to.bytes);
    value.count = (how->to.bytes + 3) / 4;
    return value;
}

static Value integer_to_float(Lowering *lowering, const Conversion *how, Value value)
{
    value = extend(lowering, value, how->from, 4);
    TypeName from = how->from.class == 's' ? (value.count == 2 ? TYPE_s64 : TYPE_s32)
                                           : (value.count == 2 ? TYPE_u64 : TYPE_u32);
    TypeName to = is_narrow_float(how->to_name) ? TYPE_f64 : how->to_name;
    value =
        compute_rounded(lowering, conversion(to, from), (Value[4]){value}, how->modifiers.rounding);
    return float_close(lowering, value, how->to_name, how->modifiers);
}

// In a conversion, .ftz is about 32-bit floats alone. A GPU ignores it on the way to an f16.
static FloatModifiers modifiers_for(const Conversion *how, TypeName format)
{
    FloatModifiers modifiers = how->modifiers;
    modifiers.flushes &= format == TYPE_f32 && how->to_name != TYPE_f16;
    return modifiers;
}

static Value from_float(Lowering *lowering, const Conversion *how, Value value)
{
    static const Modifier roundings[] = {MOD_rni, MOD_rzi, MOD_rmi, MOD_rpi};
    if (is_narrow_float(how->from_name))
        value = convert(lowering, value, TYPE_f32, how->from_name);
    else
        value = float_open(lowering, value, how->from_name, modifiers_for(how, how->from_name));

    bool to_integer = how->to.class != 'f';
    if (how->whole >= 0 && !(to_integer && how->whole == ROUND_ZERO))
        value = apply(lowering, roundings[how->whole], value, (Value){0});
    if (how->ties_away)
        value = apply(lowering, MOD_rna, widened(lowering, value), (Value){0});
    return to_integer
               ? convert(lowering, value, how->to_name, working_format(value))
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
    if (bits < 8)
        return COMPUTE(lowering, "bfi.b32", halves[1], halves[0], constant(lowering, bits),
                       constant(lowering, bits));
    return with_field(lowering, halves[0], halves[1], bits, bits);
}

// cvt.pack.sat: two integers, clamped, shifted in below a third.
static void lower_pack(Lowering *lowering)
{
    bool has_third = opcode_type(&lowering->opcode) == TYPE_b32 && take_type_name(lowering);
    if (!take(lowering, MOD_sat) || take_type_name(lowering) != TYPE_s32)
        lower_unsupported(lowering);
    TypeRow narrow = TYPES[take_type_name(lowering)];
    uint32_t bits = narrow.bits;
    Value packed = has_third ? read_at(lowering, 3, TYPE_B32) : constant(lowering, 0);
    for (uint32_t index = 1; index <= 2; index++) {
        Value item = clamp_integer(lowering, read_at(lowering, index, TYPE_B32), (PtxType){'s', 4},
                                   narrow.type.class == 's', bits);
        packed = COMPUTE(lowering, "shl.b32", packed, constant(lowering, bits));
        packed = COMPUTE(lowering, "bfi.b32", word_value(item.word[0]), packed,
                         constant(lowering, 0), constant(lowering, bits));
    }
    write_at(lowering, 0, packed, TYPE_B32);
}

void lower_convert(Lowering *lowering)
{
    if (take(lowering, MOD_pack)) {
        lower_pack(lowering);
        return;
    }
    Conversion how = {0};
    how.modifiers = take_float_modifiers(lowering);
    how.whole = TAKE_ONE_OF(lowering, MOD_rni, MOD_rzi, MOD_rmi, MOD_rpi);
    how.ties_away = take(lowering, MOD_rna);
    TypeName to = lowering->opcode.types[0], from = lowering->opcode.types[1];
    how.from = take_type(lowering);
    how.to = take_type(lowering);
    how.from_name = TYPES[from].element;
    how.to_name = TYPES[to].element;

    Value result;
    if (is_pair(to))
        result = to_pair(lowering, &how, is_pair(from));
    else if (how.from.class == 'f')
        result = from_float(lowering, &how, read_at(lowering, 1, how.from));
    else if (how.to.class == 'f')
        result = integer_to_float(lowering, &how, read_at(lowering, 1, how.from));
    else
        result = integer_to_integer(lowering, &how, read_at(lowering, 1, how.from));
    write_at(lowering, 0, result, how.to);
}
