// Operands as words, and the emitting of operations.
#include "cpu/lower/lower.h"

#include "cpu/isa/compute.h"
#include "cpu/isa/scalar.h"

// --- Operations

Value word_value(Slot slot)
{
    return (Value){1, {slot}};
}

Value pair_value(Slot low, Slot high)
{
    return (Value){2, {low, high}};
}

Value constant(Lowering *lowering, Word value)
{
    return word_value(decoder_constant(lowering->decoder, value));
}

Value constant64(Lowering *lowering, uint64_t value)
{
    return pair_value(decoder_constant(lowering->decoder, (Word)value),
                      decoder_constant(lowering->decoder, (Word)(value >> 32)));
}

uint32_t new_registers(Lowering *lowering, uint32_t count)
{
    enum { MOST_REGISTERS = 1 << 24 };
    if ((uint64_t)lowering->code->registers + count > MOST_REGISTERS)
        decoder_refuse(lowering->decoder, "it has more than 16 million registers");
    lowering->code->registers += count;
    return lowering->code->registers - count;
}

Value new_value(Lowering *lowering, uint32_t count)
{
    Slot first = slot_new(TAG_REGISTER, new_registers(lowering, count));
    return (Value){count, {first, first + 1, first + 2, first + 3}};
}

Op *emit(Lowering *lowering, OpKind kind, Handler *run)
{
    arrput(lowering->code->ops,
           ((Op){.run = run, .kind = kind, .site = lowering->instruction->site}));
    return &arrlast(lowering->code->ops);
}

void add_inputs(Op *op, Value value)
{
    for (uint32_t i = 0; i < value.count; i++)
        op->in[op->inputs++] = value.word[i];
}

Value add_outputs(Lowering *lowering, Op *op, uint32_t count)
{
    Value value = new_value(lowering, count);
    for (uint32_t i = 0; i < count; i++)
        op->out[op->outputs++] = value.word[i];
    return value;
}

void emit_move(Lowering *lowering, Slot to, Slot from)
{
    arrput(lowering->code->ops, op_move(to, from, lowering->instruction->site));
}

void emit_moves(Lowering *lowering, Value to, Value from)
{
    for (uint32_t i = 0; i < to.count; i++)
        emit_move(lowering, to.word[i], from.word[i]);
}

void emit_to_mailbox(Lowering *lowering, uint32_t first, Value value)
{
    for (uint32_t i = 0; i < value.count; i++)
        emit_move(lowering, mailbox(first + i), value.word[i]);
}

void emit_branch(Lowering *lowering, Value predicate, bool on_false, uint32_t label)
{
    Op *op = emit(lowering, OP_BRANCH, NULL);
    add_inputs(op, predicate);
    op->mode = on_false;
    op->label = label;
}

void emit_collective(Lowering *lowering, const Collective *collective, uint32_t mode, Value mask)
{
    Op *op = emit(lowering, OP_COLLECTIVE, run_collective);
    add_inputs(op, mask);
    op->data = collective;
    op->mode = (uint8_t)mode;
}

Value compute(Lowering *lowering, const Opcode *opcode, const Value operands[4])
{
    const Computation *computation = computation_of(opcode);
    if (!computation)
        lower_unsupported(lowering);
    Op *op = emit(lowering, OP_COMPUTE, computation->run);
    op->computation = computation;
    for (int i = 0; i < 4; i++) {
        if (operands[i].count != (computation->operands[i].bytes + 3U) / 4)
            lower_unsupported(lowering);
        add_inputs(op, operands[i]);
    }
    return add_outputs(lowering, op, (computation->result.bytes + 3) / 4);
}

Value extend(Lowering *lowering, Value value, PtxType type, uint32_t bytes)
{
    bool is_signed = type.class == 's';
    if (type.bytes == 1)
        value = COMPUTE(lowering, is_signed ? "cvt.s32.s8" : "cvt.u32.u8", value);
    if (type.bytes == 2)
        value = COMPUTE(lowering, is_signed ? "cvt.s32.s16" : "cvt.u32.u16", value);
    if (bytes < 8 || value.count > 1)
        return value;
    Value high = is_signed ? COMPUTE(lowering, "shr.s32", value, constant(lowering, 31))
                           : constant(lowering, 0);
    return pair_value(value.word[0], high.word[0]);
}

Value field_of(Lowering *lowering, Value word, uint32_t first)
{
    return first ? COMPUTE(lowering, "shr.u32", word, constant(lowering, first)) : word;
}

Value with_field(Lowering *lowering, Value word, Value field, uint32_t first, uint32_t count)
{
    // The selector of prmt takes whole bytes from either side.
    Word selector = 0x3210;
    for (uint32_t byte = 0; byte < count / 8; byte++)
        selector = (Word)insert_field(4 + byte, selector, first / 2 + 4 * byte, 4);
    return COMPUTE(lowering, "prmt.b32", word, field, constant(lowering, selector));
}

// --- Operands

const PtxOperand *operand_at(Lowering *lowering, uint32_t index)
{
    if (index >= lowering->instruction->operand_count)
        lower_unsupported_part(lowering, "this number of operands");
    return &lowering->instruction->operands[index];
}

static Value register_words(Lowering *lowering, const PtxOperand *operand)
{
    if (operand->selector)
        lower_unsupported_part(lowering, "a part of a register as an operand");
    Value value = {.count = (lowering->ir->registers[operand->index].bytes + 3) / 4};
    for (uint32_t i = 0; i < value.count; i++)
        value.word[i] = slot_new(TAG_REGISTER, lowering->first_word[operand->index] + i);
    return value;
}

static Value read_number(Lowering *lowering, const PtxOperand *number, PtxType type)
{
    u64 bits = (u64)number->integer;
    if (type.class == 'p')
        return constant(lowering, bits != 0);
    if (type.class == 'f' && type.bytes == 8 && number->kind != PTX_FLOAT64)
        bits = BIT_CAST(u64, number->kind == PTX_INTEGER ? (f64)number->integer
                                                         : (f64)BIT_CAST(f32, (u32)bits));
    if (type.bytes == 4 && number->kind == PTX_FLOAT64)
        bits = BIT_CAST(u32, (f32)BIT_CAST(f64, bits));
    if (type.class == 'f' && type.bytes == 4 && number->kind == PTX_INTEGER)
        bits = BIT_CAST(u32, (f32)number->integer);
    return constant64(lowering, bits);
}

static Value read_whole(Lowering *lowering, const PtxOperand *operand, PtxType type)
{
    switch (operand->kind) {
    case PTX_REGISTER:
        return register_words(lowering, operand);
    case PTX_INTEGER:
    case PTX_FLOAT32:
    case PTX_FLOAT64:
        return read_number(lowering, operand, type);
    case PTX_VARIABLE:
    case PTX_SYMBOL:
        return read_symbol(lowering, operand);
    case PTX_VECTOR:
        if (operand->count == 1)
            return read_whole(lowering, operand->items, type);
        return read_packed(lowering, operand, (PtxType){'b', type.bytes / MAX(operand->count, 1)});
    default:
        lower_unsupported_part(lowering, "this kind of operand");
    }
}

Value read_operand(Lowering *lowering, const PtxOperand *operand, PtxType type)
{
    Value value = read_whole(lowering, operand, type);
    uint32_t words = (type.bytes + 3) / 4;
    while (value.count < words)
        value.word[value.count++] = constant(lowering, 0).word[0];
    value.count = words;
    return operand->negated ? COMPUTE(lowering, "not.pred", value) : value;
}

Value read_at(Lowering *lowering, uint32_t index, PtxType type)
{
    return read_operand(lowering, operand_at(lowering, index), type);
}

// Saves a move: the last operation writes the destination itself, in place of a temporary.
static bool redirect_result(Lowering *lowering, Value value, Value destination)
{
    Op *last = &arrlast(lowering->code->ops);
    if (lowering->instruction->operands[0].kind != PTX_REGISTER || last->outputs != value.count ||
        last->kind == OP_MOVE || memcmp(last->out, value.word, value.count * sizeof(Slot)) != 0 ||
        slot_index(value.word[0]) < lowering->declared)
        return false;
    memcpy(last->out, destination.word, value.count * sizeof(Slot));
    return true;
}

void write_operand(Lowering *lowering, const PtxOperand *operand, Value value, PtxType type)
{
    if (operand->kind == PTX_SINK)
        return;
    if (operand->kind == PTX_VECTOR && operand->count) {
        PtxType element = {operand->count == 1 ? type.class : 'b', type.bytes / operand->count};
        write_packed(lowering, operand, value, element);
        return;
    }
    if (operand->kind != PTX_REGISTER)
        lower_unsupported_part(lowering, "a destination that is no register");

    uint32_t bytes = lowering->ir->registers[operand->index].bytes;
    if (bytes > type.bytes)
        value = extend(lowering, value, type, bytes);
    Value destination = register_words(lowering, operand);
    if (destination.count > value.count)
        lower_unsupported_part(lowering, "a destination that is wider than the result");
    if (destination.count != value.count || !redirect_result(lowering, value, destination))
        emit_moves(lowering, destination, value);
}

void write_at(Lowering *lowering, uint32_t index, Value value, PtxType type)
{
    write_operand(lowering, operand_at(lowering, index), value, type);
}

void write_one_or_two(Lowering *lowering, Value first, Value second)
{
    const PtxOperand *destination = operand_at(lowering, 0);
    bool is_two = destination->kind == PTX_PAIR;
    write_operand(lowering, is_two ? &destination->items[0] : destination, first, TYPE_B32);
    if (is_two)
        write_operand(lowering, &destination->items[1], second, TYPE_B32);
}

static void check_vector(Lowering *lowering, const PtxOperand *vector, PtxType element)
{
    if (vector->kind != PTX_VECTOR || !element.bytes || vector->count * element.bytes > 16)
        lower_unsupported_part(lowering, vector->kind == PTX_VECTOR
                                             ? "a vector of more than 16 bytes"
                                             : "a scalar in place of a vector");
}

Value read_packed(Lowering *lowering, const PtxOperand *vector, PtxType element)
{
    check_vector(lowering, vector, element);
    Value packed = {0};
    for (uint32_t i = 0; i < vector->count; i++) {
        Value item = read_operand(lowering, &vector->items[i], element);
        uint32_t first = i * element.bytes % 4 * 8;
        if (first) {
            Value word = word_value(packed.word[--packed.count]);
            item = with_field(lowering, word, item, first, element.bytes * 8);
        }
        for (uint32_t k = 0; k < item.count; k++)
            packed.word[packed.count++] = item.word[k];
    }
    return packed;
}

void write_packed(Lowering *lowering, const PtxOperand *vector, Value value, PtxType element)
{
    check_vector(lowering, vector, element);
    for (uint32_t i = 0; i < vector->count; i++) {
        uint32_t byte = i * element.bytes;
        Value item = {.count = (element.bytes + 3) / 4};
        memcpy(item.word, value.word + byte / 4, item.count * sizeof(Slot));
        write_operand(lowering, &vector->items[i], field_of(lowering, item, byte % 4 * 8), element);
    }
}
