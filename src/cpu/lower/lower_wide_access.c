// Accesses that are made in pieces: loads and stores of 32 bytes, and atomics on vectors, for which
// PTX makes only each element atomic. The whole must still be aligned to its size.
#include "cpu/lower/lower.h"

#include "cpu/memory/access.h"

static Value read_aligned_address(Lowering *lowering, OpKind kind, const PtxOperand *place,
                                  uint32_t bytes)
{
    MemoryAccess whole = access_of(lowering, bytes);
    Value address = read_address(lowering, place->items, whole.space);
    uint32_t is_aligned = emit_branch_if_aligned(lowering, address, place->integer, bytes);
    emit_access_at(lowering, kind, address, place->integer, whole)->run = run_misaligned;
    arrput(lowering->code->ops, op_label(is_aligned));

    // A result may overwrite the address while later pieces still need it.
    Value copy = new_value(lowering, 2);
    emit_moves(lowering, copy, address);
    return copy;
}

static const PtxOperand *vector_at(Lowering *lowering, uint32_t index, uint32_t count)
{
    const PtxOperand *vector = operand_at(lowering, index);
    if (vector->kind != PTX_VECTOR || vector->count != count)
        lower_unsupported_part(lowering, "a scalar in place of a vector");
    return vector;
}

// The memory of an element that is given as `_` is not accessed.
void lower_wide_transfer(Lowering *lowering)
{
    bool stores = lowering->opcode.operation == PTX_st;
    OpKind kind = stores ? OP_STORE : OP_LOAD;
    uint32_t count = take_vector(lowering);
    PtxType element = take_type(lowering);
    const PtxOperand *place = address_at(lowering, !stores),
                     *vector = vector_at(lowering, stores, count);
    if (count * element.bytes != 32 || element.bytes > 8 || ir_stack_variable(place))
        lower_unsupported_part(lowering, "a vector of more than 16 bytes");
    uint32_t step = count / 2;
    FOR_ITEMS (item, vector)
        step = item->kind == PTX_SINK ? 1 : step;

    Value address = read_aligned_address(lowering, kind, place, count * element.bytes);
    for (uint32_t first = 0; first < count; first += step) {
        PtxOperand piece = {PTX_VECTOR, .count = step, .items = vector->items + first};
        if (piece.items->kind == PTX_SINK)
            continue;
        Value stored = stores ? read_packed(lowering, &piece, element) : (Value){0};
        Op *op =
            emit_access_at(lowering, kind, address, place->integer + (int64_t)first * element.bytes,
                           access_of(lowering, step * element.bytes));
        add_inputs(op, stored);
        if (!stores)
            write_packed(lowering, &piece, add_outputs(lowering, op, step * element.bytes / 4),
                         element);
    }
}

// A word at a time, so two halves are taken as a pair.
void lower_vector_atomic(Lowering *lowering)
{
    uint32_t has_result = lowering->opcode.operation == PTX_atom, count = take_vector(lowering);
    TypeName *type = lowering->opcode.types;
    PtxType element = TYPES[*type].type, word;
    *type = *type == TYPE_f16 ? TYPE_f16x2 : *type == TYPE_bf16 ? TYPE_bf16x2 : *type;
    AtomicFunction *update = take_update(lowering, &word);
    if (word.class != 'f' || word.bytes != sizeof(Word))
        lower_unsupported(lowering);

    const PtxOperand *place = address_at(lowering, has_result);
    Value terms = read_packed(lowering, vector_at(lowering, has_result + 1, count), element);
    Value address = read_aligned_address(lowering, OP_ATOMIC, place, count * element.bytes);
    Value old = {.count = terms.count};
    MemoryAccess access = access_of(lowering, word.bytes);
    access.element.bytes = word.bytes;
    for (uint32_t i = 0; i < terms.count; i++) {
        Op *op = emit_access_at(lowering, OP_ATOMIC, address, place->integer + 4LL * i, access);
        op->update = update;
        add_inputs(op, word_value(terms.word[i]));
        old.word[i] = add_outputs(lowering, op, 1).word[0];
    }
    if (has_result && operand_at(lowering, 0)->kind != PTX_SINK)
        write_packed(lowering, vector_at(lowering, 0, count), old, element);
}
