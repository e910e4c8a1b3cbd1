// Instructions that compute: each becomes a row of the tables, with steps around it for modifiers.
#include "cpu/lower/lower.h"

#include "cpu/check/wrapped.h"
#include "cpu/isa/compute.h"

static const Computation *row_of(Lowering *lowering, const Opcode *opcode)
{
    const Computation *row = computation_of(opcode);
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

// A source operand, or one half of it if its type is a pair.
static Value read_half(Lowering *lowering, uint32_t index, TypeName type, uint32_t half)
{
    Value value = read_at(lowering, index, TYPES[type].type);
    return type == TYPE_f32x2 ? word_value(value.word[half]) : field_of(lowering, value, 16 * half);
}

// Emits a row of the tables with no modifiers, on the instruction's source operands.
static Value compute_directly(Lowering *lowering, uint32_t half)
{
    Opcode opcode = lowering->opcode;
    TypeName type = opcode_type(&opcode);
    if (is_pair(type))
        opcode.types[0] = TYPES[type].element;
    const Computation *row = row_of(lowering, &opcode);
    Value operands[4] = {0};
    for (uint32_t i = 0; i < operand_count(row); i++)
        operands[i] = is_pair(type)
                          ? read_half(lowering, i + 1, type, half)
                          : read_at(lowering, i + 1, type_of(row->operands[i], type == TYPE_pred));
    return compute(lowering, &opcode, operands);
}

// --- Floats

typedef struct {
    TypeName type;
    TypeName mixed; // in mixed precision, the type of all operands but the last
    FloatModifiers modifiers;
    bool takes_magnitudes, clears_fill; // .abs alone, and .oob
} FloatForm;

static Value read_float(Lowering *lowering, const FloatForm *form, uint32_t index, uint32_t half)
{
    if (form->mixed && index + 1 < lowering->instruction->operand_count)
        return compute(lowering, &(Opcode){.operation = PTX_cvt, .types = {TYPE_f32, form->mixed}},
                       (Value[4]){read_half(lowering, index, form->mixed, 0)});
    Value value = float_open(lowering, read_half(lowering, index, form->type, half),
                             TYPES[form->type].element, form->modifiers);
    return form->takes_magnitudes ? COMPUTE(lowering, "abs.f32", value) : value;
}

// Zero if a factor is the NaN with which a tensor copy fills what lies out of bounds.
static Value clear_fill(Lowering *lowering, const FloatForm *form, uint32_t half, Value result)
{
    enum { FILL = 0x7ff7, MAGNITUDE = 0x7fff };
    for (uint32_t index = 1; index <= 2; index++) {
        Value factor = COMPUTE(lowering, "and.b32", read_half(lowering, index, form->type, half),
                               constant(lowering, MAGNITUDE));
        Value is_fill = COMPUTE(lowering, "setp.eq.u32", factor, constant(lowering, FILL));
        result = COMPUTE(lowering, "selp.b32", constant(lowering, 0), result, is_fill);
    }
    return result;
}

// One of the numbers in a float instruction's operands: the only one, or a half of a pair.
static Value compute_float(Lowering *lowering, FloatForm form, uint32_t half)
{
    Opcode opcode = lowering->opcode;
    TypeName format = TYPES[form.type].element;
    FloatModifiers *modifiers = &form.modifiers;
    opcode.types[0] = float_working_format(format, *modifiers);
    if (is_narrow_float(format) && opcode.operation == PTX_fma &&
        modifiers->rounding == ROUND_NEAREST)
        opcode = opcode_with(opcode, MOD_odd, true);
    const Computation *row = row_of(lowering, &opcode);
    bool is_basic = OPCODE_IS(&opcode, PTX_add, PTX_sub, PTX_mul, PTX_fma, PTX_mad, PTX_div) &&
                    !opcode_has(&opcode, MOD_approx);
    if (modifiers->flushes && format == TYPE_f32 && is_basic) {
        modifiers->flushes = false;
        modifiers->rounding |= ROUND_AND_FLUSH;
    }
    Value operands[4] = {0};
    for (uint32_t i = 0; i < operand_count(row); i++)
        operands[i] = row->operands[i].is_float ? read_float(lowering, &form, i + 1, half)
                                                : read_at(lowering, i + 1, TYPE_B32);
    Value result = compute_rounded(lowering, opcode, operands, modifiers->rounding);
    if (OPCODE_IS(&opcode, PTX_min, PTX_max) && lowering->instruction->operand_count > 3)
        result =
            compute(lowering, &opcode, (Value[4]){result, read_float(lowering, &form, 3, half)});
    if (row->result.is_float)
        result = float_close(lowering, result, format, *modifiers);
    return form.clears_fill ? clear_fill(lowering, &form, half, result) : result;
}

static FloatForm take_float_form(Lowering *lowering)
{
    FloatForm form = {.type = take_type_name(lowering)};
    if (lowering->opcode.types[0] == TYPE_f32 && is_narrow_float(form.type)) {
        form.mixed = form.type;
        form.type = take_type_name(lowering);
    }
    if (lowering->opcode.types[0])
        lower_unsupported(lowering);
    form.modifiers = take_float_modifiers(lowering);
    form.modifiers.is_approximate = opcode_has(&lowering->opcode, MOD_approx);
    form.takes_magnitudes = !opcode_has(&lowering->opcode, MOD_xorsign) && take(lowering, MOD_abs);
    form.clears_fill = take(lowering, MOD_oob);
    // A GPU keeps subnormal doubles, unless it approximates.
    form.modifiers.flushes &= form.type != TYPE_f64 || opcode_has(&lowering->opcode, MOD_approx);
    // An exact result meets the error bound of every approximate form.
    take(lowering, MOD_full);
    if (lowering->opcode.operation != PTX_div)
        take(lowering, MOD_approx);
    return form;
}

// One result for each number that the type holds. Returns how many.
static uint32_t compute_each(Lowering *lowering, Value results[2])
{
    TypeName type = opcode_type(&lowering->opcode);
    bool is_float = TYPES[type].type.class == 'f';
    FloatForm form = is_float ? take_float_form(lowering) : (FloatForm){0};
    uint32_t count = 1 + is_pair(type);
    for (uint32_t half = 0; half < count; half++)
        results[half] =
            is_float ? compute_float(lowering, form, half) : compute_directly(lowering, half);
    take_rest(lowering);
    return count;
}

// --- Carry chains

// Subtraction adds the complement, as the hardware does, so a carry of 1 means no borrow.
static void lower_with_carry(Lowering *lowering, bool takes_carry, bool gives_carry)
{
    Opcode product = lowering->opcode;
    PtxType type = take_type(lowering);
    bool subtracts = OPCODE_IS(&product, PTX_sub, PTX_subc);
    Value a = read_at(lowering, 1, type), b = read_at(lowering, 2, type);
    if (OPCODE_IS(&product, PTX_mad, PTX_madc)) {
        product.operation = PTX_mul;
        take_rest(lowering);
        a = compute(lowering, &product, (Value[4]){a, b});
        b = read_at(lowering, 3, type);
    }
    if (subtracts)
        b = COMPUTE(lowering, type.bytes == 8 ? "not.b64" : "not.b32", b);

    Slot zero = constant(lowering, 0).word[0];
    bool *is_set = &lowering->is_set[slot_index(lowering->carry)];
    Slot carry = !takes_carry ? constant(lowering, subtracts).word[0]
                 : *is_set    ? lowering->carry
                              : zero;
    *is_set |= gives_carry;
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
    bool takes_carry = OPCODE_IS(&lowering->opcode, PTX_addc, PTX_subc, PTX_madc);
    bool gives_carry = take(lowering, MOD_cc);
    if (takes_carry || gives_carry) {
        lower_with_carry(lowering, takes_carry, gives_carry);
        return;
    }
    Value results[2];
    bool has_wide_halves = opcode_type(&lowering->opcode) == TYPE_f32x2;
    if (compute_each(lowering, results) == 2)
        results[0] = has_wide_halves ? pair_value(results[0].word[0], results[1].word[0])
                                     : with_field(lowering, results[0], results[1], 16, 16);
    write_at(lowering, 0, results[0], (PtxType){'b', 4 * results[0].count});
}

// lop3.and.b32 d|p, a, b, c, table, q also tests its result.
void lower_logic(Lowering *lowering)
{
    int combination = TAKE_ONE_OF(lowering, MOD_and, MOD_or);
    Value result = compute_directly(lowering, 0), test = {0};
    take_rest(lowering);
    if (combination >= 0)
        test = COMPUTE(lowering, combination ? "or.pred" : "and.pred",
                       COMPUTE(lowering, "setp.ne.u32", result, constant(lowering, 0)),
                       read_at(lowering, 5, TYPE_PREDICATE));
    else if (operand_at(lowering, 0)->kind == PTX_PAIR)
        lower_unsupported(lowering);
    write_one_or_two(lowering, result, test);
}

void watch_wrapping(Lowering *lowering, size_t first)
{
    const Instruction *instruction = lowering->instruction;
    Op *op = lowering->code->ops + first, *end = lowering->code->ops + arrlen(lowering->code->ops);
    while (op < end && op->kind != OP_COMPUTE)
        op++;
    if (op < end && instruction->may_be_taken & lowering->decoder->watched)
        op->run = run_watched;
    if (op < end)
        op->takes = instruction->takes;
}

void lower_move(Lowering *lowering)
{
    PtxType type = take_type(lowering);
    if (take_vector(lowering) > 1)
        write_packed(lowering, operand_at(lowering, 0),
                     read_packed(lowering, operand_at(lowering, 1), type), type);
    else
        write_at(lowering, 0, read_at(lowering, 1, type), type);
}

// The one or two predicates of setp and set, each combined with the third operand if there is one.
static uint32_t compare(Lowering *lowering, Value results[2], bool wants_complement)
{
    static const char *const combinations[] = {"and.pred", "or.pred", "xor.pred"};
    int combination = TAKE_ONE_OF(lowering, MOD_and, MOD_or, MOD_xor);
    uint32_t count = compute_each(lowering, results);
    if (count == 1 && wants_complement)
        results[count++] = COMPUTE(lowering, "not.pred", results[0]);
    for (uint32_t i = 0; combination >= 0 && i < count; i++)
        results[i] = COMPUTE(lowering, combinations[combination], results[i],
                             read_at(lowering, 3, TYPE_PREDICATE));
    return count;
}

void lower_compare(Lowering *lowering)
{
    Value results[2] = {0};
    compare(lowering, results, operand_at(lowering, 0)->kind == PTX_PAIR);
    write_one_or_two(lowering, results[0], results[1]);
}

void lower_set(Lowering *lowering)
{
    TypeName source = take_type_name(lowering),
             format = TYPES[opcode_type(&lowering->opcode)].element;
    PtxType type = take_type(lowering);
    lowering->opcode.operation = PTX_setp;
    lowering->opcode.types[0] = source;

    Word truth = type.class != 'f'     ? UINT32_MAX
                 : format == TYPE_bf16 ? 0x3f80
                 : format == TYPE_f16  ? 0x3c00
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
    PtxType sign_type = take_type(lowering), type = take_type(lowering);
    Value sign = read_at(lowering, 3, sign_type);
    if (take(lowering, MOD_ftz))
        sign = float_flush(lowering, sign, TYPE_f32);
    Value is_first = COMPUTE(lowering, sign_type.class == 'f' ? "setp.ge.f32" : "setp.ge.s32", sign,
                             constant(lowering, 0));
    write_at(lowering, 0,
             COMPUTE(lowering, type.bytes == 8 ? "selp.b64" : "selp.b32",
                     read_at(lowering, 1, type), read_at(lowering, 2, type), is_first),
             type);
}
