// Instructions that compute: each becomes a row of the tables, with steps around it for modifiers.
#include "cpu/lower/lower.h"

#include "cpu/isa/compute.h"

#include <stdio.h>

static const Computation *row_named(Lowering *lowering, const char *opcode)
{
    const Computation *row = computation_named(opcode);
    if (!row)
        lower_unsupported(lowering);
    return row;
}

static PtxType type_of(OperandType operand, bool is_predicate)
{
    return (PtxType){is_predicate ? 'p' : operand.is_float ? 'f' : 'b', operand.bytes};
}

static uint32_t operand_count(const Computation *row)
{
    uint32_t count = 0;
    while (count < COUNT_OF(row->operands) && row->operands[count].bytes)
        count++;
    return count;
}

// A row as it stands, on the instruction's operands from the second on.
static Value compute_directly(Lowering *lowering, const char *opcode)
{
    const Computation *row = row_named(lowering, opcode);
    Value operands[4] = {0};
    for (uint32_t i = 0; i < operand_count(row); i++)
        operands[i] =
            read_at(lowering, i + 1, type_of(row->operands[i], ends_with(opcode, ".pred")));
    return compute(lowering, opcode, operands);
}

// --- Floats

static bool is_basic(const char *operation)
{
    char word[LONGEST_OPCODE + 2];
    snprintf(word, sizeof word, " %s ", operation);
    return strstr(" add sub mul fma mad div ", word);
}

// One of the numbers in a float instruction's operands: the only one, or a half of a pair.
static Value compute_float(Lowering *lowering, PtxType type, const char *format, uint32_t half,
                           FloatModifiers modifiers)
{
    char opcode[LONGEST_OPCODE + 8];
    const char *wide = strcmp(lowering->opcode, "fma") == 0 && modifiers.rounding == ROUND_NEAREST
                           ? "odd.f64"
                           : "f64";
    snprintf(opcode, sizeof opcode, "%s.%s", lowering->opcode,
             is_narrow_float(format) ? wide : format);
    const Computation *row = row_named(lowering, opcode);
    if (modifiers.flushes && strcmp(format, "f32") == 0 && is_basic(lowering->opcode)) {
        modifiers.flushes = false;
        modifiers.rounding |= ROUND_AND_FLUSH;
    }
    Value operands[4] = {0};
    for (uint32_t i = 0; i < operand_count(row); i++) {
        if (!row->operands[i].is_float) {
            operands[i] = read_at(lowering, i + 1, TYPE_B32);
            continue;
        }
        Value bits = field_of(lowering, read_at(lowering, i + 1, type), 16 * half);
        operands[i] = float_open(lowering, bits, format, modifiers);
    }
    Value result = compute_rounded(lowering, opcode, operands, modifiers.rounding);
    return row->result.is_float ? float_close(lowering, result, format, modifiers) : result;
}

static bool has_float_type(const Lowering *lowering)
{
    const char *dot = strrchr(lowering->opcode, '.');
    return dot && ptx_type(dot + 1, strlen(dot + 1)).class == 'f';
}

// One result for each number that the type holds. Returns how many.
static uint32_t compute_each(Lowering *lowering, Value results[2])
{
    uint32_t count = 1;
    if (has_float_type(lowering)) {
        char format[8];
        PtxType type = take_type(lowering, format);
        FloatModifiers modifiers = take_float_modifiers(lowering);
        // A GPU keeps subnormal doubles, unless it approximates.
        modifiers.flushes &= strcmp(format, "f64") != 0 || strstr(lowering->opcode, "approx");
        if (!starts_with(lowering->opcode, "div.approx"))
            take_one_of(lowering, "approx full"); // an exact result is within every stated error
        count = split_packed_type(format);
        for (uint32_t half = 0; half < count; half++)
            results[half] = compute_float(lowering, type, format, half, modifiers);
    } else {
        results[0] = compute_directly(lowering, lowering->opcode);
    }
    take_rest(lowering);
    return count;
}

// --- Carry chains

// Subtraction adds the complement, as the hardware does, so a carry of 1 means no borrow.
static void lower_with_carry(Lowering *lowering, bool takes_carry, bool gives_carry)
{
    char name[8], product[LONGEST_OPCODE + 8];
    PtxType type = take_type(lowering, name);
    bool subtracts = starts_with(lowering->opcode, "sub");
    Value a = read_at(lowering, 1, type), b = read_at(lowering, 2, type);
    if (starts_with(lowering->opcode, "mad")) {
        snprintf(product, sizeof product, "mul%s.%s", strchrnul(lowering->opcode, '.'), name);
        take_rest(lowering);
        a = COMPUTE(lowering, product, a, b);
        b = read_at(lowering, 3, type);
    }
    if (subtracts)
        b = COMPUTE(lowering, type.bytes == 8 ? "not.b64" : "not.b32", b);

    Slot zero = constant(lowering, 0).word[0];
    Slot carry = takes_carry ? lowering->carry : constant(lowering, subtracts).word[0];
    for (uint32_t i = 0; i < a.count; i++) {
        Value sum =
            COMPUTE(lowering, "add.u64", pair_value(a.word[i], zero), pair_value(b.word[i], zero));
        sum = COMPUTE(lowering, "add.u64", sum, pair_value(carry, zero));
        a.word[i] = sum.word[0];
        carry = sum.word[1];
    }
    if (gives_carry)
        emit_move(lowering, lowering->carry, carry);
    write_at(lowering, 0, a, type);
}

// --- Instructions

void lower_computation(Lowering *lowering)
{
    const char *opcode = lowering->opcode;
    bool takes_carry = starts_with(opcode, "addc.") || starts_with(opcode, "subc.") ||
                       starts_with(opcode, "madc.");
    bool gives_carry = take(lowering, "cc");
    if (takes_carry || gives_carry) {
        lower_with_carry(lowering, takes_carry, gives_carry);
        return;
    }
    Value results[2];
    if (compute_each(lowering, results) == 2)
        results[0] = with_field(lowering, results[0], results[1], 16, 16);
    write_at(lowering, 0, results[0], (PtxType){'b', 4 * results[0].count});
}

void lower_move(Lowering *lowering)
{
    if (take_one_of(lowering, "v2 v4") >= 0) {
        PtxType element = take_type(lowering, NULL);
        Value packed = read_packed(lowering, operand_at(lowering, 1), element);
        write_packed(lowering, operand_at(lowering, 0), packed, element);
        return;
    }
    PtxType type = take_type(lowering, NULL);
    write_at(lowering, 0, read_at(lowering, 1, type), type);
}

// The one or two predicates of setp and set, each combined with the third operand if there is one.
static uint32_t compare(Lowering *lowering, Value results[2], bool wants_complement)
{
    static const char *const combinations[] = {"and.pred", "or.pred", "xor.pred"};
    int combination = take_one_of(lowering, "and or xor");
    uint32_t count = compute_each(lowering, results);
    if (count == 1 && wants_complement)
        results[count++] = COMPUTE(lowering, "not.pred", results[0]);
    for (uint32_t i = 0; combination >= 0 && i < count; i++)
        results[i] = COMPUTE(lowering, combinations[combination], results[i],
                             read_at(lowering, 3, (PtxType){'p', 4}));
    return count;
}

void lower_compare(Lowering *lowering)
{
    const PtxOperand *destination = operand_at(lowering, 0);
    bool is_pair = destination->kind == PTX_PAIR;
    Value results[2];
    compare(lowering, results, is_pair);
    for (uint32_t i = 0; i <= is_pair; i++)
        write_operand(lowering, is_pair ? &destination->items[i] : destination, results[i],
                      TYPE_B32);
}

void lower_set(Lowering *lowering)
{
    char source[8], format[8], opcode[LONGEST_OPCODE + 8];
    take_type(lowering, source);
    PtxType type = take_type(lowering, format);
    snprintf(opcode, sizeof opcode, "setp%s.%s", strchrnul(lowering->opcode, '.'), source);
    memcpy(lowering->opcode, opcode, LONGEST_OPCODE);

    Word truth = type.class != 'f'             ? UINT32_MAX
                 : starts_with(format, "bf16") ? 0x3f80
                 : starts_with(format, "f16")  ? 0x3c00
                                               : 0x3f800000;
    Value results[2] = {0};
    uint32_t count = compare(lowering, results, false);
    for (uint32_t i = 0; i < count; i++)
        results[i] = COMPUTE(lowering, "selp.b32", constant(lowering, truth), constant(lowering, 0),
                             results[i]);
    if (count == 2)
        results[0] = with_field(lowering, results[0], results[1], 16, 16);
    write_at(lowering, 0, results[0], type);
}

void lower_select_by_sign(Lowering *lowering)
{
    PtxType sign_type = take_type(lowering, NULL), type = take_type(lowering, NULL);
    Value sign = read_at(lowering, 3, sign_type);
    if (take(lowering, "ftz"))
        sign = float_flush(lowering, sign, "f32");
    Value is_first = COMPUTE(lowering, sign_type.class == 'f' ? "setp.ge.f32" : "setp.ge.s32", sign,
                             constant(lowering, 0));
    write_at(lowering, 0,
             COMPUTE(lowering, type.bytes == 8 ? "selp.b64" : "selp.b32",
                     read_at(lowering, 1, type), read_at(lowering, 2, type), is_first),
             type);
}
