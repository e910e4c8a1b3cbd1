// Loads, stores, atomics and addresses. Every address becomes a generic one. Parameters are
// registers, so an access to one by name is a move.
#include "cpu/lower/lower.h"

#include "cpu/isa/compute.h"
#include "cpu/memory/access.h"

PtxSpace take_space(Lowering *lowering)
{
    if (take_one_of(lowering, "shared shared::cta") >= 0)
        return PTX_SPACE_SHARED;
    if (take_one_of(lowering, "param param::entry param::func") >= 0)
        return PTX_SPACE_PARAM;
    static const PtxSpace spaces[] = {PTX_SPACE_GENERIC, PTX_SPACE_GLOBAL, PTX_SPACE_CONST,
                                      PTX_SPACE_LOCAL};
    return spaces[1 + take_one_of(lowering, "global const local")];
}

static void take_cache_hints(Lowering *lowering)
{
    while (take_one_of(lowering,
                       "ca cg cs lu wb weak L2::64B L2::128B L2::256B L2::cache_hint "
                       "L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last "
                       "L1::no_allocate L2::evict_normal L2::evict_first L2::evict_last") >= 0)
        ;
}

static MemoryAccess take_semantics(Lowering *lowering, bool is_atomic)
{
    enum { RELAXED, ACQUIRE, RELEASE, BOTH };
    int order = take_one_of(lowering, "relaxed acquire release acq_rel");
    enum { BLOCK, SYSTEM };
    int scope = take_one_of(lowering, "cta sys gpu cluster");
    bool is_volatile = take_one_of(lowering, "volatile cv wt") >= 0;
    bool is_noncoherent = take(lowering, "nc");
    take(lowering, "mmio");
    take_cache_hints(lowering);

    MemoryAccess access = {.acquires = order == ACQUIRE || order == BOTH,
                           .releases = order >= RELEASE,
                           .is_for_host = scope == SYSTEM,
                           .is_noncoherent = is_noncoherent};
    if (is_atomic || order >= 0)
        access.strength = scope == BLOCK ? STRENGTH_BLOCK_ATOMIC : STRENGTH_ATOMIC;
    else
        access.strength = is_volatile ? STRENGTH_VOLATILE : STRENGTH_PLAIN;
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
        lower_unsupported(lowering);
    return address;
}

Value read_address(Lowering *lowering, const PtxOperand *base, PtxSpace space)
{
    const PtxVariable *variable = variable_named(lowering, base);
    if (space != PTX_SPACE_SHARED && base->kind == PTX_REGISTER &&
        lowering->function->registers[base->index].bytes < 8)
        lower_unsupported(lowering); // only shared addresses fit in a word here
    return to_generic(lowering, read_operand(lowering, base, TYPE_B64),
                      variable ? variable->space : space);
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

Op *emit_access(Lowering *lowering, OpKind kind, const PtxOperand *place, PtxSpace space,
                MemoryAccess access)
{
    access.space = space;
    return emit_access_at(lowering, kind, read_address(lowering, place->items, space),
                          place->integer, access);
}

// --- Parameters

// The words of the parameter that an address names, if it is one that is held in registers.
static const RegisterRange *parameter_words(Lowering *lowering, const PtxOperand *place,
                                            uint32_t size)
{
    const PtxVariable *variable =
        place->items->kind == PTX_VARIABLE ? place->items->variable : NULL;
    ptrdiff_t index = hmgeti(lowering->variables, variable);
    if (index < 0 || hmgeti(lowering->frames, variable) >= 0)
        return NULL;
    const RegisterRange *words = &lowering->variables[index].value;
    if (place->integer < 0 || place->integer + size > 4 * (int64_t)words->count ||
        place->integer % MIN(size, 4))
        lower_unsupported(lowering);
    return words;
}

static Value words_at(const RegisterRange *words, uint32_t offset, uint32_t size)
{
    Value value = {.count = (size + 3) / 4};
    for (uint32_t i = 0; i < value.count; i++)
        value.word[i] = slot_new(TAG_REGISTER, words->first + offset / 4 + i);
    return value;
}

void lower_spill(Lowering *lowering, const PtxVariable *parameter)
{
    RegisterRange words = hmget(lowering->variables, parameter);
    PtxOperand name = {.kind = PTX_VARIABLE, .variable = parameter};
    for (uint32_t offset = 0; offset < 4 * words.count; offset += 4) {
        PtxOperand place = {.kind = PTX_ADDRESS, .count = 1, .items = &name, .integer = offset};
        Op *store =
            emit_access(lowering, OP_STORE, &place, PTX_SPACE_LOCAL, (MemoryAccess){.size = 4});
        add_inputs(store, words_at(&words, offset, 4));
    }
}

// --- Instructions

typedef struct {
    PtxSpace space;
    PtxType element;
    bool is_vector;
    MemoryAccess access;
} Transfer;

static Transfer take_transfer(Lowering *lowering)
{
    Transfer transfer = {.space = take_space(lowering), .access = take_semantics(lowering, false)};
    uint32_t elements = 1U << (1 + take_one_of(lowering, "v2 v4"));
    transfer.element = take_type(lowering, NULL);
    if (elements * transfer.element.bytes > 4 * MAX_OUTPUTS)
        lower_unsupported(lowering);
    transfer.is_vector = elements > 1;
    transfer.access.size = elements * transfer.element.bytes;
    transfer.access.element = (OperandType){transfer.element.bytes, transfer.element.class == 'f'};
    return transfer;
}

void lower_load(Lowering *lowering)
{
    Transfer load = take_transfer(lowering);
    const PtxOperand *place = address_at(lowering, 1), *destination = operand_at(lowering, 0);
    const RegisterRange *parameter = parameter_words(lowering, place, load.access.size);
    Value value;
    if (parameter) {
        value = words_at(parameter, (uint32_t)place->integer, load.access.size);
        value = field_of(lowering, value, (uint32_t)place->integer % 4 * 8);
    } else {
        Op *op = emit_access(lowering, OP_LOAD, place, load.space, load.access);
        value = add_outputs(lowering, op, (load.access.size + 3) / 4);
        if (!load.is_vector && load.element.class != 's') // memory gives it extended with zeros
            load.element.bytes = MAX(load.element.bytes, 4);
    }
    if (load.is_vector)
        write_packed(lowering, destination, value, load.element);
    else
        write_operand(lowering, destination, value, load.element);
}

void lower_store(Lowering *lowering)
{
    Transfer store = take_transfer(lowering);
    const PtxOperand *place = address_at(lowering, 0), *source = operand_at(lowering, 1);
    Value value = store.is_vector ? read_packed(lowering, source, store.element)
                                  : read_operand(lowering, source, store.element);
    uint32_t size = store.access.size;
    if (value.count != (size + 3) / 4)
        lower_unsupported(lowering);

    const RegisterRange *parameter = parameter_words(lowering, place, size);
    if (!parameter) {
        add_inputs(emit_access(lowering, OP_STORE, place, store.space, store.access), value);
        return;
    }
    Value words = words_at(parameter, (uint32_t)place->integer, size);
    if (size < 4)
        value = with_field(lowering, words, value, (uint32_t)place->integer % 4 * 8, 8 * size);
    for (uint32_t i = 0; i < words.count; i++)
        emit_move(lowering, words.word[i], value.word[i]);
}

void lower_atomic(Lowering *lowering)
{
    uint32_t has_result = starts_with(lowering->opcode, "atom");
    PtxSpace space = take_space(lowering);
    MemoryAccess access = take_semantics(lowering, true);
    const char *operation = lowering->opcode + strcspn(lowering->opcode, ".") + 1;
    bool keeps_subnormals = space == PTX_SPACE_SHARED && strcmp(operation, "add.f32") == 0;
    access.update = atomic_function_named(keeps_subnormals ? "add.noftz.f32" : operation);
    PtxType type = take_type(lowering, NULL);
    if (!access.update)
        lower_unsupported(lowering);
    take_rest(lowering);
    access.size = type.bytes;
    access.element = (OperandType){type.bytes, type.class == 'f'};
    access.assigns = access.update == atomic_exchange_value;

    Value b = read_at(lowering, has_result + 1, type), c = {0};
    if (access.update == atomic_compare_and_swap)
        c = read_at(lowering, has_result + 2, type);
    Op *op = emit_access(lowering, OP_ATOMIC, address_at(lowering, has_result), space, access);
    add_inputs(op, b);
    add_inputs(op, c);
    Value old = add_outputs(lowering, op, b.count);
    if (has_result)
        write_at(lowering, 0, old, type);
}

void lower_convert_address(Lowering *lowering)
{
    bool leaves_generic = take(lowering, "to");
    PtxSpace space = take_space(lowering);
    PtxType type = take_type(lowering, NULL);
    Value address = read_at(lowering, 1, TYPE_B64);
    if (type.bytes < 8 && !(leaves_generic && space == PTX_SPACE_SHARED))
        lower_unsupported(lowering);
    if (!leaves_generic)
        address = to_generic(lowering, address, space);
    else if (space == PTX_SPACE_SHARED)
        address.word[1] = constant(lowering, 0).word[0];
    write_at(lowering, 0, address, TYPE_B64);
}

void lower_is_space(Lowering *lowering)
{
    PtxSpace space = take_space(lowering);
    Value address = read_address(lowering, operand_at(lowering, 1), PTX_SPACE_GENERIC);
    Op *op = emit(lowering, OP_EFFECT, run_is_space);
    add_inputs(op, address);
    op->mode = (uint8_t)space;
    write_at(lowering, 0, add_outputs(lowering, op, 1), TYPE_B32);
}
