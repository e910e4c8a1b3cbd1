// Says what each access and fence is, as far as its own opcode and address show.
#include "finding/exemption.h"
#include "ir/async.h"
#include "ir/passes.h"

static MemoryAccess access_through(const Ir *ir, const PtxOperand *address, PtxSpace space)
{
    Provenance provenance =
        address ? provenance_in(ir_provenance(ir, address), space) : (Provenance){0};
    return (MemoryAccess){provenance.roots ?: ROOT_UNKNOWN, provenance.stride,
                          .scope = SCOPE_DEVICE, .space = space};
}

MemoryAccess ir_copy_source(const Ir *ir, const Instruction *copy)
{
    MemoryAccess access = access_through(ir, ir_operand(copy, 1), PTX_SPACE_GLOBAL);
    access.size = copy->access.size;
    access.timing = copy->access.timing;
    access.is_in_look_back = copy->access.is_in_look_back;
    return access;
}

// On the CPU and on a GPU alike, a tensor map begins with its tensor's address. So a map among the
// arguments is a root, as a pointer there is.
static MemoryAccess access_through_map(const Ir *ir, const PtxOperand *map)
{
    uint64_t word = (uint64_t)ir_map_argument(ir, map) / 8;
    return (MemoryAccess){word < ROOT_ARGUMENTS ? 1ULL << word : ROOT_UNKNOWN,
                          .scope = SCOPE_DEVICE, .space = PTX_SPACE_GLOBAL};
}

static MemoryAccess access_of_bulk(const Ir *ir, const PtxOperand *place, PtxSpace space)
{
    MemoryAccess access =
        place->count > 1 ? access_through_map(ir, place) : access_through(ir, place, space);
    access.is_async = true;
    return access;
}

MemoryAccess ir_bulk_source(const Ir *ir, const Instruction *copy)
{
    MemoryAccess access = access_of_bulk(ir, ir_operand(copy, 1), copy->opcode->source_space);
    access.timing = copy->access.timing;
    return access;
}

static void add_order(MemoryAccess *access, const Opcode *opcode, MemoryOrder by_default)
{
    MemoryOrder order = opcode->order ?: by_default;
    access->scope = opcode->has_scope ? opcode->scope : access->scope;
    access->acquires = order == SEMANTICS_ACQUIRE || order >= SEMANTICS_ACQ_REL;
    access->releases = order >= SEMANTICS_RELEASE;
    access->strength = order >= SEMANTICS_RELAXED    ? STRENGTH_ATOMIC
                       : order == SEMANTICS_VOLATILE ? STRENGTH_VOLATILE
                                                     : STRENGTH_PLAIN;
}

static MemoryAccess describe(const Ir *ir, const Instruction *instruction)
{
    const Opcode *opcode = instruction->opcode;
    bool is_texel = opcode->proxy == PROXY_TEXTURE; // its address is a handle and coordinates
    MemoryAccess access =
        access_through(ir, is_texel ? NULL : ir_address(instruction), opcode->space);
    if (OPCODE_IS(opcode, PTX_ld, PTX_ldu, PTX_st, PTX_atom, PTX_red, PTX_suld, PTX_sust,
                  PTX_sured)) {
        PtxType type = TYPES[opcode_type(opcode)].type;
        access.size = (uint8_t)transfer_bytes(instruction);
        access.element = (OperandType){type.bytes, type.class == 'f'};
        access.assigns = opcode_has(opcode, MOD_exch);
        access.is_noncoherent = opcode_has(opcode, MOD_nc);
        if (!is_texel || instruction->effect == EFFECT_ATOMIC)
            add_order(&access, opcode,
                      instruction->effect == EFFECT_ATOMIC ? SEMANTICS_RELAXED : SEMANTICS_WEAK);
    } else if (opcode->operation == PTX_cp_async) {
        access.size = (uint8_t)ir_operand(instruction, 2)->integer;
    } else if (ir_is_bulk_copy(instruction)) {
        access = access_of_bulk(ir, ir_operand(instruction, 0), opcode->space);
        access.strength = opcode->operation == PTX_bulk_reduce ? STRENGTH_ATOMIC : STRENGTH_PLAIN;
    } else if (OPCODE_IS(opcode, PTX_st_async, PTX_red_async)) {
        access.size = (uint8_t)transfer_bytes(instruction);
        access.is_async = opcode_has(opcode, MOD_complete_tx);
        add_order(&access, opcode, SEMANTICS_WEAK);
    } else if (opcode->operation == PTX_try_cancel) {
        access.is_async = true;
    } else if (opcode->operation == PTX_mbarrier_init) {
        access.size = sizeof(uint64_t);
    } else if (instruction->effect == EFFECT_ATOMIC ||
               OPCODE_IS(opcode, PTX_mbarrier_test_wait, PTX_mbarrier_try_wait)) {
        // An arrival is an atomic that releases, and a test is a load that acquires.
        access.size = sizeof(uint64_t);
        access.scope = SCOPE_BLOCK;
        access.is_mbarrier = true;
        add_order(&access, opcode,
                  OPCODE_IS(opcode, PTX_mbarrier_expect_tx, PTX_mbarrier_complete_tx)
                      ? SEMANTICS_RELAXED
                  : instruction->effect == EFFECT_ATOMIC ? SEMANTICS_RELEASE
                                                         : SEMANTICS_ACQUIRE);
    }
    return access;
}

static bool changes_bits(const Instruction *instruction, Modifier how)
{
    return instruction->effect == EFFECT_ATOMIC && opcode_has(instruction->opcode, how);
}

// Where a kernel both sets and clears bits of an argument, it is taken to give each a value.
static void find_bitmaps(Ir *ir)
{
    Roots are_set = 0, are_cleared = 0;
    FOR_EACH (instruction, ir->code) {
        are_set |= changes_bits(instruction, MOD_or) ? instruction->access.roots : 0;
        are_cleared |= changes_bits(instruction, MOD_and) ? instruction->access.roots : 0;
    }
    FOR_EACH (instruction, ir->code)
        if (changes_bits(instruction, MOD_or) || changes_bits(instruction, MOD_and))
            instruction->access.assigns = exempt(
                EXEMPT_BITMAP, instruction->access.roots & are_set & are_cleared & ARGUMENT_ROOTS);
}

void describe_accesses(Analyzer *analyzer)
{
    KernelTraits *traits = &analyzer->ir->traits;
    FOR_EACH (instruction, analyzer->ir->code) {
        const Opcode *opcode = instruction->opcode;
        traits->reaches_peers |= opcode->operation == PTX_mapa ||
                                 opcode_has(opcode, MOD_multicast) ||
                                 opcode_has(opcode, MOD_multicast_all);
        traits->has_async_units |= ir_is_bulk_copy(instruction) ||
                                   ir_is_warpgroup_product(instruction) ||
                                   opcode_has(opcode, MOD_complete_tx);
        if (ir_accesses_memory(instruction))
            instruction->access = describe(analyzer->ir, instruction);
        if (instruction->effect == EFFECT_FENCE &&
            (opcode->proxy == PROXY_GENERIC || opcode_has(opcode, MOD_tensormap_proxy)))
            add_order(&instruction->access, opcode, SEMANTICS_ACQ_REL);
    }
    find_bitmaps(analyzer->ir);
}
