// What each integer instruction makes of linear forms. Sums and products are right modulo the width
// of a register. Only where that width shows, as in a comparison, must a form be known to fit.
#include "ir/affine/state.h"
#include "ir/passes.h"
#include "ir/special.h"

enum { LANES = 32, LARGEST_STEP = 1 << 28 };

static Bounds bounds_of_type(uint32_t bits, bool is_signed)
{
    Wide least = is_signed ? -((Wide)1 << (bits - 1)) : 0;
    return (Bounds){least, least + ((Wide)1 << bits) - 1};
}

void evaluator_init(Evaluator *evaluator)
{
    Algebra *algebra = evaluator->algebra;
    Dim3 block = evaluator->shape->launch->block, grid = evaluator->shape->launch->grid;
    uint32_t threads[] = {block.x, block.y, block.z}, blocks[] = {grid.x, grid.y, grid.z};
    for (uint32_t word = 0; word < ROOT_ARGUMENTS; word++) {
        PointerArgument pointer = evaluator->shape->pointers[word];
        if (pointer.is_pointer && pointer.array == word)
            evaluator->bases[word] =
                algebra_variable(algebra, VARIABLE_BASE, (Bounds){1, (Wide)1 << 48});
    }
    for (int axis = 0; axis < AXES; axis++)
        evaluator->blocks[axis] =
            algebra_variable(algebra, VARIABLE_PLACE, (Bounds){0, blocks[axis] - 1});
    ptrdiff_t of_block = arrlen(algebra->variables);
    for (int axis = AXES - 1; axis >= 0; axis--)
        evaluator->threads[axis] =
            algebra_variable(algebra, VARIABLE_PLACE, (Bounds){0, threads[axis] - 1});
    algebra->warp_axis = block.x % LANES ? 0 : (uint32_t)arrlen(algebra->variables);
    for (ptrdiff_t i = 0; i < MAX(of_block, (ptrdiff_t)algebra->warp_axis - 1); i++)
        algebra->variables[i].is_warp_uniform = true;
}

// --- Values

const Value *value_new(Evaluator *evaluator, Value value)
{
    return obstack_copy(&evaluator->algebra->memory, &value, sizeof value);
}

const Value *value_any(Evaluator *evaluator, uint32_t bytes)
{
    Linear form = bytes > 1 && bytes <= 8 ? algebra_variable(evaluator->algebra, VARIABLE_FREE,
                                                             bounds_of_type(8 * bytes, true))
                                          : UNKNOWN_FORM;
    return value_new(evaluator, (Value){.form = form});
}

static Linear special_value(Evaluator *evaluator, Special special)
{
    Dim3 block = evaluator->shape->launch->block, grid = evaluator->shape->launch->grid;
    uint32_t sizes[] = {block.x, block.y, block.z, grid.x, grid.y, grid.z};
    const Linear *threads = evaluator->threads;
    if (special <= SPECIAL_TID_Z)
        return threads[special];
    if (special >= SPECIAL_BLOCK_X && special <= SPECIAL_BLOCK_Z)
        return evaluator->blocks[special - SPECIAL_BLOCK_X];
    if (special >= SPECIAL_THREADS_X && special <= SPECIAL_BLOCKS_Z)
        return linear_constant(sizes[special - SPECIAL_THREADS_X]);
    if (special != SPECIAL_LANE)
        return UNKNOWN_FORM;
    Linear thread = linear_add(threads[0], linear_add(threads[1], threads[2], block.y), block.x);
    return algebra_divide(evaluator->algebra, thread, LANES, NULL).remainder;
}

static Value negated(Value predicate)
{
    return (Value){linear_add(linear_constant(1), predicate.form, -1), predicate.if_false,
                   predicate.if_true, predicate.difference, !predicate.is_true_if_equal};
}

Value value_of(Evaluator *evaluator, const PtxOperand *operand)
{
    const Slice *slice = evaluator->slice;
    const PtxOperand *base = operand->kind == PTX_ADDRESS ? operand->items : operand;
    uint32_t slot =
        base->kind == PTX_REGISTER && !base->selector ? slice->slots[base->index] : NO_SLOT;
    const Value *held = slot == NO_SLOT        ? NULL
                        : slot < slice->merged ? evaluator->path.merged[slot]
                                               : evaluator->values[slot];
    Value value = held ? *held : (Value){0};
    if (operand->kind == PTX_INTEGER)
        value.form = linear_constant(0);
    if (operand->kind == PTX_SYMBOL)
        value.form = special_value(evaluator, special_named(operand->name));
    value.form = linear_plus(value.form, operand->integer);
    return operand->negated ? negated(value) : value;
}

// --- Counters

static bool is_counter(const Algebra *algebra, Term term)
{
    return algebra->variables[term.variable].kind == VARIABLE_COUNTER;
}

static bool has_only_counters(const Algebra *algebra, Linear form)
{
    for (uint32_t i = 0; i < form.count; i++)
        form.is_known &= is_counter(algebra, form.terms[i]);
    return form.is_known;
}

static bool only_rises(Linear form)
{
    bool rises = form.constant >= 0;
    for (uint32_t i = 0; i < form.count; i++)
        rises &= form.terms[i].factor > 0;
    return rises;
}

Linear stepped(Algebra *algebra, Linear start, const Linear *steps, size_t count)
{
    int64_t stride = 0;
    bool rises = true, falls = true;
    for (const Linear *step = steps; step < steps + count; step++) {
        if (!has_only_counters(algebra, *step))
            return UNKNOWN_FORM;
        stride = linear_divisor((Linear){true, 1, stride, {{0, linear_divisor(*step)}}});
        rises &= only_rises(*step);
        falls &= only_rises(linear_times(*step, -1));
    }
    return rises || falls
               ? linear_add(start, algebra_variable(algebra, VARIABLE_COUNTER, COUNTER_BOUNDS),
                            rises ? stride : -stride)
               : UNKNOWN_FORM;
}

// Each may have taken counted steps beyond a value that they have in common.
const Value *value_join(Evaluator *evaluator, const Value *a, const Value *b, uint32_t bytes)
{
    if (a == b || !a || !b)
        return a == b ? a : value_any(evaluator, bytes);
    if (bytes == 1 || bytes > 8)
        return value_any(evaluator, bytes);
    Algebra *algebra = evaluator->algebra;
    Linear step = linear_wrapped(linear_add(b->form, a->form, -1), 8 * bytes), start = a->form;
    if (linear_is_constant(step)) {
        Linear choice = algebra_variable(algebra, VARIABLE_FREE, (Bounds){0, step.constant != 0});
        return value_new(evaluator, (Value){.form = linear_add(start, choice, step.constant)});
    }
    for (uint32_t i = 0; i < step.count; i++)
        start = linear_without(start, step.terms[i].variable);
    start.constant = MIN(a->form.constant, b->form.constant);
    Linear steps[] = {linear_add(a->form, start, -1), linear_add(b->form, start, -1)},
           either = stepped(algebra, start, steps, COUNT_OF(steps));
    return either.is_known ? value_new(evaluator, (Value){.form = either})
                           : value_any(evaluator, bytes);
}

// Whether the form fits before any loop has counted, and counting alone would not make it overflow.
// An unsigned value that is counted down may be meant to wrap.
static bool fits_by_assumption(const Evaluator *evaluator, Linear form, uint32_t bits,
                               bool is_signed)
{
    Linear start = form;
    for (uint32_t i = 0; i < form.count; i++) {
        Term term = form.terms[i];
        if (!is_counter(evaluator->algebra, term))
            continue;
        if (bits < 32 || llabs(term.factor) >= LARGEST_STEP || (!is_signed && term.factor < 0))
            return false;
        start = linear_without(start, term.variable);
    }
    return start.count < form.count &&
           algebra_is_within(evaluator->algebra, start, evaluator->path.facts,
                             bounds_of_type(bits - 1, is_signed));
}

// --- Numbers

// The number that a register's low bits stand for.
static Linear as_number(Evaluator *evaluator, Linear form, uint32_t bits, bool is_signed)
{
    Algebra *algebra = evaluator->algebra;
    Bounds bounds = bounds_of_type(bits, is_signed);
    form = linear_wrapped(form, bits);
    if (!form.is_known || algebra_is_within(algebra, form, evaluator->path.facts, bounds) ||
        fits_by_assumption(evaluator, form, bits, is_signed))
        return form;
    if (bits == 64)
        return UNKNOWN_FORM;
    int64_t least = (int64_t)bounds.least;
    Division wrapped =
        algebra_divide(algebra, linear_plus(form, -least), 1LL << bits, evaluator->path.facts);
    return linear_plus(wrapped.remainder, least);
}

static Linear form_of(Evaluator *evaluator, const Instruction *instruction, uint32_t index)
{
    return value_of(evaluator, ir_operand(instruction, index)).form;
}

static Linear number_of(Evaluator *evaluator, const Instruction *instruction, uint32_t index)
{
    const TypeRow *type = &TYPES[opcode_type(instruction->opcode)];
    return as_number(evaluator, form_of(evaluator, instruction, index), type->bits,
                     type->type.class == 's');
}

static Linear product(Linear a, Linear b)
{
    return linear_is_constant(a)   ? linear_times(b, a.constant)
           : linear_is_constant(b) ? linear_times(a, b.constant)
                                   : UNKNOWN_FORM;
}

static Division by_power(Evaluator *evaluator, Linear form, uint64_t power)
{
    return power < 63
               ? algebra_divide(evaluator->algebra, form, 1LL << power, evaluator->path.facts)
               : (Division){0};
}

static Linear multiply(Evaluator *evaluator, const Instruction *instruction)
{
    const Opcode *opcode = instruction->opcode;
    uint32_t bits = TYPES[opcode_type(opcode)].bits;
    if (!opcode_has(opcode, MOD_wide) && !opcode_has(opcode, MOD_hi))
        return product(linear_wrapped(form_of(evaluator, instruction, 1), bits),
                       linear_wrapped(form_of(evaluator, instruction, 2), bits));
    Linear first = number_of(evaluator, instruction, 1),
           whole = product(first, number_of(evaluator, instruction, 2));
    return opcode_has(opcode, MOD_hi) ? by_power(evaluator, whole, bits).quotient : whole;
}

static Linear divide(Evaluator *evaluator, const Instruction *instruction)
{
    Linear dividend = number_of(evaluator, instruction, 1),
           divisor = number_of(evaluator, instruction, 2);
    const Fact *facts = evaluator->path.facts;
    if (!linear_is_constant(divisor) || divisor.constant <= 0 ||
        algebra_bounds(evaluator->algebra, dividend, facts).least < 0)
        return UNKNOWN_FORM;
    Division division = algebra_divide(evaluator->algebra, dividend, divisor.constant, facts);
    return instruction->opcode->operation == PTX_div ? division.quotient : division.remainder;
}

static Linear extreme(Evaluator *evaluator, const Instruction *instruction)
{
    Algebra *algebra = evaluator->algebra;
    const Fact *facts = evaluator->path.facts;
    Linear a = number_of(evaluator, instruction, 1), b = number_of(evaluator, instruction, 2);
    Bounds apart = algebra_bounds(algebra, linear_add(a, b, -1), facts),
           first = algebra_bounds(algebra, a, facts), second = algebra_bounds(algebra, b, facts);
    bool is_min = instruction->opcode->operation == PTX_min;
    if (apart.most <= 0 || apart.least >= 0)
        return (apart.most <= 0) == is_min ? a : b;
    return algebra_variable(
        algebra, VARIABLE_FREE,
        is_min ? (Bounds){MIN(first.least, second.least), MIN(first.most, second.most)}
               : (Bounds){MAX(first.least, second.least), MAX(first.most, second.most)});
}

// --- Bits

// The sum of the fields that the mask's runs of ones cut out.
static Linear masked(Evaluator *evaluator, Linear form, uint64_t mask, uint32_t bits)
{
    Linear sum = linear_constant(0);
    for (mask &= UINT64_MAX >> (64 - bits); mask && sum.is_known;) {
        uint32_t low = (uint32_t)__builtin_ctzll(mask);
        uint64_t beyond = mask + (1ULL << low);
        uint32_t high = beyond ? (uint32_t)__builtin_ctzll(beyond) : 64;
        Linear field = by_power(evaluator, form, low).quotient;
        field = high < bits ? by_power(evaluator, field, high - low).remainder : field;
        sum = linear_add(sum, field, (int64_t)(1ULL << low));
        mask &= beyond;
    }
    return sum;
}

// The bits that may be set in it.
static uint64_t possible_bits(const Algebra *algebra, Linear form)
{
    uint64_t all = form.is_known ? (uint64_t)form.constant : UINT64_MAX;
    for (uint32_t i = 0; i < form.count; i++) {
        Term term = form.terms[i];
        Bounds bounds = algebra_bounds(algebra, linear_term(term.variable, term.factor), NULL);
        uint64_t own = UINT64_MAX << __builtin_ctzll((uint64_t)term.factor);
        if (bounds.least >= 0 && bounds.most <= INT64_MAX)
            own &= UINT64_MAX >> __builtin_clzll((uint64_t)bounds.most);
        uint64_t carries = all & own;
        all |= own | -(carries & -carries);
    }
    return all;
}

static Linear combine_bits(Evaluator *evaluator, const Instruction *instruction)
{
    uint32_t bits = TYPES[opcode_type(instruction->opcode)].bits;
    Linear a = form_of(evaluator, instruction, 1), b = form_of(evaluator, instruction, 2);
    Linear both = linear_constant(0);
    if ((possible_bits(evaluator->algebra, a) & possible_bits(evaluator->algebra, b))
        << (64 - bits))
        both = linear_is_constant(b)   ? masked(evaluator, a, (uint64_t)b.constant, bits)
               : linear_is_constant(a) ? masked(evaluator, b, (uint64_t)a.constant, bits)
                                       : UNKNOWN_FORM;
    PtxOperation operation = instruction->opcode->operation;
    return operation == PTX_and
               ? both
               : linear_add(linear_add(a, b, 1), both, operation == PTX_or ? -1 : -2);
}

static Linear shift(Evaluator *evaluator, const Instruction *instruction)
{
    const TypeRow *type = &TYPES[opcode_type(instruction->opcode)];
    PtxOperation operation = instruction->opcode->operation;
    Linear by = form_of(evaluator, instruction, 2), length = form_of(evaluator, instruction, 3);
    if (!linear_is_constant(by) || (uint64_t)by.constant >= MIN(type->bits, 63))
        return UNKNOWN_FORM;
    if (operation == PTX_shl)
        return linear_times(form_of(evaluator, instruction, 1), 1LL << by.constant);
    Linear shifted =
        by_power(evaluator, number_of(evaluator, instruction, 1), (uint64_t)by.constant).quotient;
    if (operation == PTX_shr)
        return shifted;
    return linear_is_constant(length) && type->type.class == 'u'
               ? by_power(evaluator, shifted, (uint64_t)length.constant).remainder
               : UNKNOWN_FORM;
}

// --- Predicates

static Value both(Evaluator *evaluator, Value a, Value b)
{
    if (linear_is_constant(a.form) || linear_is_constant(b.form))
        return linear_is_constant(a.form) ? (a.form.constant ? b : a) : (b.form.constant ? a : b);
    return (Value){.if_true = facts_join(evaluator->algebra, a.if_true, b.if_true)};
}

static Value combine_predicates(Evaluator *evaluator, Value a, Value b, bool is_and, bool is_or)
{
    return is_and  ? both(evaluator, a, b)
           : is_or ? negated(both(evaluator, negated(a), negated(b)))
                   : (Value){0};
}

// No branch is decided on the assumption about counters.
static Value is_not_negative(Evaluator *evaluator, Linear form)
{
    Algebra *algebra = evaluator->algebra;
    Bounds bounds = algebra_bounds(algebra, form, NULL);
    bool counts = false;
    for (uint32_t i = 0; i < form.count; i++)
        counts |= is_counter(algebra, form.terms[i]);
    if (!counts && (bounds.least >= 0 || bounds.most < 0))
        return (Value){.form = linear_constant(bounds.least >= 0)};
    return (Value){.if_true = facts_add(algebra, NULL, form),
                   .if_false = facts_add(algebra, NULL, linear_add(linear_constant(-1), form, -1))};
}

static Value compare(Evaluator *evaluator, const Instruction *instruction)
{
    const Opcode *opcode = instruction->opcode;
    if (opcode_has(opcode, MOD_eq) || opcode_has(opcode, MOD_ne)) {
        Linear first = form_of(evaluator, instruction, 1),
               apart =
                   as_number(evaluator, linear_add(first, form_of(evaluator, instruction, 2), -1),
                             TYPES[opcode_type(opcode)].bits, true);
        Value equal = both(evaluator, is_not_negative(evaluator, apart),
                           is_not_negative(evaluator, linear_times(apart, -1)));
        equal.difference = apart;
        equal.is_true_if_equal = true;
        return opcode_has(opcode, MOD_eq) ? equal : negated(equal);
    }
    Linear first = number_of(evaluator, instruction, 1),
           apart = linear_add(first, number_of(evaluator, instruction, 2), -1);
    bool is_lt = opcode_has(opcode, MOD_lt) || opcode_has(opcode, MOD_lo),
         is_gt = opcode_has(opcode, MOD_gt) || opcode_has(opcode, MOD_hi),
         is_le = opcode_has(opcode, MOD_le) || opcode_has(opcode, MOD_ls);
    Value holds = is_not_negative(evaluator, is_le || is_gt ? linear_times(apart, -1) : apart);
    return is_lt || is_gt ? negated(holds) : holds;
}

static Value predicate_computed(Evaluator *evaluator, const Instruction *instruction)
{
    const Opcode *opcode = instruction->opcode;
    Value first = value_of(evaluator, ir_operand(instruction, 1));
    if (opcode->operation == PTX_setp && instruction->operand_count == 3)
        return compare(evaluator, instruction);
    if (opcode->operation == PTX_setp)
        return combine_predicates(evaluator, compare(evaluator, instruction),
                                  value_of(evaluator, ir_operand(instruction, 3)),
                                  opcode_has(opcode, MOD_and), opcode_has(opcode, MOD_or));
    if (linear_is_constant(first.form))
        first.form.constant = first.form.constant != 0;
    if (OPCODE_IS(opcode, PTX_mov, PTX_not))
        return opcode->operation == PTX_mov ? first : negated(first);
    return combine_predicates(evaluator, first, value_of(evaluator, ir_operand(instruction, 2)),
                              opcode->operation == PTX_and, opcode->operation == PTX_or);
}

// --- Instructions

static Linear load_parameter(Evaluator *evaluator, const Instruction *load,
                             const PtxOperand *result)
{
    const PtxOperand *address = &load->operands[1];
    uint64_t bytes = element_bytes(load),
             index = load->operands->count ? result - load->operands->items : 0,
             at = address->items->variable->offset + (uint64_t)address->integer + index * bytes;
    if (address->items->variable->space != PTX_SPACE_PARAM ||
        MAX(load->operands->count, 1) != MAX(load->opcode->vector, 1))
        return UNKNOWN_FORM;
    PointerArgument pointer =
        at / 8 < ROOT_ARGUMENTS ? evaluator->shape->pointers[at / 8] : (PointerArgument){0};
    if (pointer.is_pointer)
        return bytes == 8 ? linear_add(linear_constant((int64_t)pointer.offset),
                                       evaluator->bases[pointer.array], BASE_UNIT)
                          : UNKNOWN_FORM;
    Constant held = {.is_known = true};
    memcpy(&held.bits, evaluator->shape->launch->arguments + at, bytes);
    return linear_constant((int64_t)constant_as(held, opcode_type(load->opcode)).bits);
}

static Linear convert(Evaluator *evaluator, const Instruction *instruction, uint32_t bytes)
{
    const TypeRow *to = &TYPES[instruction->opcode->types[0]];
    Linear form = to->bits > TYPES[opcode_type(instruction->opcode)].bits
                      ? number_of(evaluator, instruction, 1)
                      : form_of(evaluator, instruction, 1);
    return to->bits < 8 * bytes ? as_number(evaluator, form, to->bits, to->type.class == 's')
                                : form;
}

static Linear number_computed(Evaluator *evaluator, const Instruction *instruction,
                              const PtxOperand *result, uint32_t bytes)
{
    const Opcode *opcode = instruction->opcode;
    if (opcode->operation == PTX_ld)
        return load_parameter(evaluator, instruction, result);
    Linear first = form_of(evaluator, instruction, 1);
    if (opcode->operation == PTX_shfl)
        return algebra_is_warp_uniform(evaluator->algebra, first) ? first : UNKNOWN_FORM;
    if (result != instruction->operands ||
        opcode_type_count(opcode) > 1U + (opcode->operation == PTX_cvt))
        return UNKNOWN_FORM;
    switch (opcode->operation) {
    case PTX_mov:
        return first;
    case PTX_cvta:
        return opcode->space == PTX_SPACE_GLOBAL ? first : UNKNOWN_FORM;
    case PTX_cvt:
        return convert(evaluator, instruction, bytes);
    case PTX_add:
    case PTX_sub:
        return linear_add(first, form_of(evaluator, instruction, 2),
                          opcode->operation == PTX_add ? 1 : -1);
    case PTX_neg:
    case PTX_not:
        return linear_add(linear_constant(-(opcode->operation == PTX_not)), first, -1);
    case PTX_mul:
        return multiply(evaluator, instruction);
    case PTX_mad:
        return linear_add(form_of(evaluator, instruction, 3), multiply(evaluator, instruction), 1);
    case PTX_div:
    case PTX_rem:
        return divide(evaluator, instruction);
    case PTX_min:
    case PTX_max:
        return instruction->operand_count == 3 ? extreme(evaluator, instruction) : UNKNOWN_FORM;
    case PTX_and:
    case PTX_or:
    case PTX_xor:
        return combine_bits(evaluator, instruction);
    case PTX_shl:
    case PTX_shr:
    case PTX_bfe:
        return shift(evaluator, instruction);
    default:
        return UNKNOWN_FORM;
    }
}

static const Value *select_value(Evaluator *evaluator, const Instruction *selp, uint32_t bytes)
{
    Linear choice = form_of(evaluator, selp, 3);
    const Value *a = value_new(evaluator, value_of(evaluator, &selp->operands[1])),
                *b = value_new(evaluator, value_of(evaluator, &selp->operands[2]));
    return !linear_is_constant(choice) ? value_join(evaluator, a, b, bytes)
           : choice.constant           ? a
                                       : b;
}

const Value *value_computed(Evaluator *evaluator, const Instruction *instruction,
                            const PtxOperand *result)
{
    PtxType type = evaluator->slice->ir->registers[result->index];
    if (!is_followed(instruction) || type.bytes > 8)
        return value_any(evaluator, type.bytes);
    if (type.class == 'p')
        return value_new(evaluator, result == instruction->operands
                                        ? predicate_computed(evaluator, instruction)
                                        : (Value){0});
    if (instruction->opcode->operation == PTX_selp)
        return select_value(evaluator, instruction, type.bytes);
    Linear form = number_computed(evaluator, instruction, result, type.bytes);
    form = linear_wrapped(algebra_simplify(evaluator->algebra, form), 8 * type.bytes);
    return form.is_known && type.bytes > 1 ? value_new(evaluator, (Value){.form = form})
                                           : value_any(evaluator, type.bytes);
}
