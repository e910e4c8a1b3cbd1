// Loads, stores, atomics and addresses. Every address becomes a generic one. A passed variable is
// held in registers, so an access to it is a move.
#include "cpu/lower/lower.h"

#include "cpu/check/not_finite.h"
#include "cpu/isa/compute.h"
#include "cpu/memory/access.h"

MemoryAccess access_of(Lowering *lowering, uint32_t size)
{
    const Instruction *instruction = lowering->instruction;
    MemoryAccess access = ir_accesses_memory(instruction)
                              ? instruction->access
                              : (MemoryAccess){ROOT_PRIVATE, .space = instruction->opcode->space};
    access.size = (uint8_t)size;
    return access;
}

static Value to_generic(Lowering *lowering, Value address, PtxSpace space)
{
    if (space == PTX_SPACE_SHARED)
        address.word[1] = constant(lowering, HIGH_SHARED).word[0];
    return address;
}

const PtxOperand *address_at(Lowering *lowering, uint32_t index)
{
    const PtxOperand *address = operand_at(lowering, index);
    if (address->kind != PTX_ADDRESS || address->count != 1)
        lower_unsupported_part(lowering, "this form of address");
    return address;
}

// LLVM's short pointers, which Triton uses, lack the high word that says which frame is meant.
// False if the frame is unknown.
static bool find_frame(Lowering *lowering, const PtxOperand *pointer, Value *high)
{
    const PtxVariable *frame = provenance_variable(ir_provenance(lowering->ir, pointer));
    if (!as_stack_variable(frame) || frame->space != PTX_SPACE_LOCAL)
        return false;
    *high = word_value(
        read_operand(lowering, &(PtxOperand){PTX_VARIABLE, .variable = frame}, TYPE_B64).word[1]);
    return true;
}

static Value widen_local_address(Lowering *lowering, const PtxOperand *base, PtxSpace space)
{
    Value high = {0};
    if (space != PTX_SPACE_LOCAL || !find_frame(lowering, base, &high))
        lower_unsupported_part(lowering, "a 32-bit address outside shared memory");
    return (Value){.word = {read_operand(lowering, base, TYPE_B32).word[0], high.word[0]},
                   .count = 2};
}

Value read_address(Lowering *lowering, const PtxOperand *base, PtxSpace space)
{
    const PtxVariable *variable = base->kind == PTX_VARIABLE ? base->variable : NULL;
    if (space != PTX_SPACE_SHARED && base->kind == PTX_REGISTER &&
        lowering->ir->registers[base->index].bytes < 8)
        return widen_local_address(lowering, base, space);
    return to_generic(lowering, read_operand(lowering, base, TYPE_B64),
                      variable ? variable->space : space);
}

Value low_word_at(Lowering *lowering, Value address, int64_t offset)
{
    return COMPUTE(lowering, "add.u32", word_value(address.word[0]),
                   constant(lowering, (Word)offset));
}

uint32_t emit_branch_if_aligned(Lowering *lowering, Value address, int64_t offset, uint32_t bytes)
{
    uint32_t label = lowering->code->labels++;
    Value excess = COMPUTE(lowering, "and.b32", low_word_at(lowering, address, offset),
                           constant(lowering, bytes - 1));
    emit_branch(lowering, COMPUTE(lowering, "setp.eq.u32", excess, constant(lowering, 0)), false,
                label);
    return label;
}

Op *emit_access_at(Lowering *lowering, OpKind kind, Value address, int64_t offset,
                   MemoryAccess access)
{
    bool is_shared = address.word[1] == constant(lowering, HIGH_SHARED).word[0] &&
                     access.space != PTX_SPACE_GLOBAL;
    Op *op = emit(lowering, kind, is_shared ? run_shared_access : run_access);
    add_inputs(op, address);
    op->offset = offset;
    op->access = access;
    return op;
}

Op *emit_access(Lowering *lowering, OpKind kind, const PtxOperand *place, MemoryAccess access)
{
    return emit_access_at(lowering, kind, read_address(lowering, place->items, access.space),
                          place->integer, access);
}

// --- Passed variables

Value passed_words(Lowering *lowering, const PtxVariable *variable, uint32_t offset, uint32_t size,
                   bool sets)
{
    if ((uint64_t)offset + size > ROUND_UP(variable->size, 4) || offset % MIN(size, 4))
        lower_unsupported_part(lowering, "an offset that is misaligned or outside its argument");
    Value value = {.count = (size + 3) / 4};
    for (uint32_t i = 0; i < value.count; i++) {
        uint32_t word = lowering->variable_words[variable->number] + offset / 4 + i;
        lowering->is_set[word] |= sets;
        value.word[i] =
            lowering->is_set[word] ? slot_new(TAG_REGISTER, word) : constant(lowering, 0).word[0];
    }
    return value;
}

// --- Instructions

Transfer take_transfer(Lowering *lowering)
{
    uint32_t elements = take_vector(lowering);
    PtxType element = take_type(lowering);
    if (elements * element.bytes > 4 * MAX_OUTPUTS)
        lower_unsupported_part(lowering, "a vector of more than 16 bytes");
    return (Transfer){element, elements > 1, access_of(lowering, elements * element.bytes)};
}

Value read_stored(Lowering *lowering, Transfer store)
{
    Value value = (store.is_vector ? read_packed : read_operand)(lowering, operand_at(lowering, 1),
                                                                 store.element);
    if (value.count != (store.access.size + 3U) / 4)
        lower_unsupported(lowering);
    return value;
}

void write_loaded(Lowering *lowering, Transfer load, Value value)
{
    (load.is_vector ? write_packed : write_operand)(lowering, operand_at(lowering, 0), value,
                                                    load.element);
}

// True if the access is too wide for one operation, and has been lowered in pieces.
static bool lower_if_wide(Lowering *lowering)
{
    take_space(lowering);
    take_order_and_scope(lowering);
    take(lowering, MOD_nc);
    take(lowering, MOD_cache_policy);
    const Opcode *opcode = &lowering->opcode;
    bool is_wide = opcode->vector * TYPES[opcode_type(opcode)].type.bytes > 4 * MAX_OUTPUTS;
    if (is_wide)
        lower_wide_transfer(lowering);
    return is_wide;
}

void lower_load(Lowering *lowering)
{
    if (lower_if_wide(lowering))
        return;
    Transfer load = take_transfer(lowering);
    const PtxOperand *place = address_at(lowering, 1), *destination = operand_at(lowering, 0);
    const PtxVariable *passed = ir_passed_variable(place);
    uint32_t offset = (uint32_t)place->integer;
    Constant known = destination->kind == PTX_REGISTER ? lowering->ir->constants[destination->index]
                                                       : (Constant){0};
    Value value;
    // A Constant does not say whether the address of a shared variable is a generic one.
    bool is_shared = known.variable && known.variable->space == PTX_SPACE_SHARED;
    if (known.is_known &&
        !is_shared) { // the IR knows the value, from an earlier store to the stack
        PtxOperand stored = {known.variable ? PTX_VARIABLE : PTX_INTEGER,
                             .integer = (int64_t)known.bits, .variable = known.variable};
        value = read_operand(lowering, &stored, (PtxType){'b', load.element.bytes});
    } else if (passed) {
        value = passed_words(lowering, passed, offset, load.access.size, false);
        value = field_of(lowering, value, offset % 4 * 8);
    } else {
        Op *op = emit_access(lowering, OP_LOAD, place, load.access);
        value = receive_pointers(lowering, add_outputs(lowering, op, (load.access.size + 3) / 4));
        if (!load.is_vector && load.element.class != 's') // the load already zero-extends
            load.element.bytes = MAX(load.element.bytes, 4);
    }
    write_loaded(lowering, load, value);
}

void lower_store(Lowering *lowering)
{
    if (lower_if_wide(lowering))
        return;
    Transfer store = take_transfer(lowering);
    const PtxOperand *place = address_at(lowering, 0);
    const PtxVariable *passed = ir_passed_variable(place);
    Value value = read_stored(lowering, store);
    uint32_t size = store.access.size, offset = (uint32_t)place->integer;
    if (!passed) {
        add_inputs(emit_access(lowering, OP_STORE, place, store.access), value);
        publish_pointers(lowering, value);
        return;
    }
    if (size < 4)
        value = with_field(lowering, passed_words(lowering, passed, offset, size, false), value,
                           offset % 4 * 8, 8 * size);
    emit_moves(lowering, passed_words(lowering, passed, offset, size, true), value);
}

AtomicFunction *take_update(Lowering *lowering, PtxType *type)
{
    AtomicFunction *update = atomic_function_of(lowering->opcode);
    *type = take_type(lowering);
    if (!update)
        lower_unsupported(lowering);
    take_rest(lowering);
    return update;
}

void lower_atomic(Lowering *lowering)
{
    uint32_t has_result = lowering->opcode.operation == PTX_atom;
    bool is_shared = take_space(lowering) == PTX_SPACE_SHARED;
    take_order_and_scope(lowering);
    take(lowering, MOD_cache_policy);
    if (lowering->opcode.vector) {
        lower_vector_atomic(lowering);
        return;
    }
    if (is_shared && opcode_type(&lowering->opcode) == TYPE_f32) // a GPU keeps subnormals there
        lowering->opcode = opcode_with(lowering->opcode, MOD_noftz, true);
    TypeName format =
        opcode_has(&lowering->opcode, MOD_add) ? opcode_type(&lowering->opcode) : TYPE_none;
    PtxType type;
    AtomicFunction *update = take_update(lowering, &type);

    Value b = read_at(lowering, has_result + 1, type), c = {0};
    if (update == atomic_compare_and_swap)
        c = read_at(lowering, has_result + 2, type);
    if (b.count + c.count > MAX_INPUTS - 2) { // so a 16-byte guess goes through the mailbox
        emit_to_mailbox(lowering, 0, b);
        b.count = 0;
    }
    Op *op = emit_access(lowering, OP_ATOMIC, address_at(lowering, has_result),
                         access_of(lowering, type.bytes));
    op->update = update;
    op->sum_format = not_finite_format_of_sum(format);
    add_inputs(op, b);
    add_inputs(op, c);
    Value old = add_outputs(lowering, op, (type.bytes + 3) / 4);
    if (has_result)
        write_at(lowering, 0, old, type);
}

void lower_convert_address(Lowering *lowering)
{
    bool leaves_generic = take(lowering, MOD_to);
    PtxSpace space = take_space(lowering);
    PtxType type = take_type(lowering);
    Value address = read_at(lowering, 1, TYPE_B64);
    if (type.bytes < 8 && !(leaves_generic && space == PTX_SPACE_SHARED))
        lower_unsupported_part(lowering, "a 32-bit address outside shared memory");
    Value high = word_value(address.word[1]), frame = {0};
    if (!leaves_generic && space == PTX_SPACE_LOCAL && lowering->ir->kernel->module->is_tiled &&
        find_frame(lowering, operand_at(lowering, 1), &frame)) {
        Value was_short = COMPUTE(lowering, "setp.eq.u32", high, constant(lowering, 0));
        address.word[1] = COMPUTE(lowering, "selp.b32", frame, high, was_short).word[0];
    }
    if (!leaves_generic)
        address = to_generic(lowering, address, space);
    else if (space == PTX_SPACE_SHARED)
        address.word[1] = constant(lowering, 0).word[0];
    write_at(lowering, 0, address, TYPE_B64);
}

void lower_is_space(Lowering *lowering)
{
    bool includes_peers = take(lowering, MOD_remote);
    PtxSpace space = take_space(lowering);
    Value address = read_address(lowering, operand_at(lowering, 1), PTX_SPACE_GENERIC);
    Op *op = emit(lowering, OP_EFFECT, run_is_space);
    add_inputs(op, address);
    op->mode = (uint8_t)space;
    op->label = includes_peers;
    write_at(lowering, 0, add_outputs(lowering, op, 1), TYPE_B32);
}
