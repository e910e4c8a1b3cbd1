// Lowers the IR: gives its registers and variables words, and goes through its instructions.
#include "cpu/lower/lower.h"

enum { MOST_SHARED_ARRAYS = 4000, MOST_ARRAYS_IN_CLUSTER = 120 };

static void lower_policy(Lowering *lowering)
{
    take_rest(lowering);
    write_at(lowering, 0, constant64(lowering, 0), TYPE_B64);
}

// Whatever is not named here is looked up in the tables of cpu/isa/*.def.
static Lower *const lowerers[OPERATION_COUNT] = {
    [PTX_lop3] = lower_logic,
    // --- Moves, conversions and comparisons
    [PTX_mov] = lower_move,
    [PTX_cvt] = lower_convert,
    [PTX_cvta] = lower_convert_address,
    [PTX_setp] = lower_compare,
    [PTX_set] = lower_set,
    [PTX_slct] = lower_select_by_sign,
    [PTX_isspacep] = lower_is_space,
    // --- Memory
    [PTX_ld] = lower_load,
    [PTX_ldu] = lower_load,
    [PTX_st] = lower_store,
    [PTX_atom] = lower_atomic,
    [PTX_red] = lower_atomic,
    [PTX_cp_async] = lower_copy,
    [PTX_cp_async_commit_group] = lower_copy_group,
    [PTX_cp_async_wait_group] = lower_copy_group,
    [PTX_cp_async_wait_all] = lower_copy_group,
    [PTX_cp_async_mbarrier_arrive] = lower_arrival_of_copies,
    // --- Bulk copies, clusters and warpgroups
    [PTX_bulk_copy] = lower_bulk_copy,
    [PTX_bulk_reduce] = lower_bulk_copy,
    [PTX_bulk_commit_group] = lower_bulk_group,
    [PTX_bulk_wait_group] = lower_bulk_group,
    [PTX_st_async] = lower_async_store,
    [PTX_red_async] = lower_async_store,
    [PTX_st_bulk] = lower_bulk_fill,
    [PTX_tensormap_replace] = lower_map_replace,
    [PTX_tensormap_copy] = lower_map_copy,
    [PTX_try_cancel] = lower_try_cancel,
    [PTX_query_cancel] = lower_query_cancel,
    [PTX_barrier_cluster] = lower_cluster_barrier,
    [PTX_mapa] = lower_map_to_rank,
    [PTX_getctarank] = lower_rank_of_address,
    [PTX_griddepcontrol] = lower_dependency_control,
    [PTX_wgmma] = lower_warpgroup_product,
    [PTX_wgmma_sparse] = lower_warpgroup_product,
    [PTX_wgmma_fence] = lower_product_group,
    [PTX_wgmma_commit_group] = lower_product_group,
    [PTX_wgmma_wait_group] = lower_product_group,
    // --- Control flow
    [PTX_bra] = lower_branch,
    [PTX_call] = lower_call,
    [PTX_ret] = lower_exit,
    [PTX_exit] = lower_exit,
    [PTX_trap] = lower_trap,
    [PTX_brkpt] = lower_trap,
    [PTX_nanosleep] = lower_sleep,
    // --- Barriers and fences
    [PTX_bar] = lower_barrier,
    [PTX_barrier] = lower_barrier,
    [PTX_bar_warp] = lower_warp_sync,
    [PTX_membar] = lower_fence,
    [PTX_fence] = lower_fence,
    [PTX_mbarrier_init] = lower_mbarrier_init,
    [PTX_mbarrier_arrive] = lower_arrival,
    [PTX_mbarrier_arrive_drop] = lower_arrival,
    [PTX_mbarrier_test_wait] = lower_mbarrier_test,
    [PTX_mbarrier_try_wait] = lower_mbarrier_test,
    [PTX_mbarrier_pending_count] = lower_pending_count,
    [PTX_mbarrier_expect_tx] = lower_transaction_count,
    [PTX_mbarrier_complete_tx] = lower_transaction_count,
    [PTX_mbarrier_inval] = take_rest,
    // --- Warp-wide operations
    [PTX_shfl] = lower_shuffle,
    [PTX_vote] = lower_vote,
    [PTX_match] = lower_match,
    [PTX_redux] = lower_reduce,
    [PTX_elect] = lower_elect,
    [PTX_activemask] = lower_active_mask,
    // --- Textures and surfaces
    [PTX_tex] = lower_fetch,
    [PTX_tld4] = lower_fetch,
    [PTX_txq] = lower_texture_query,
    [PTX_suq] = lower_texture_query,
    [PTX_suld] = lower_surface_load,
    [PTX_sust] = lower_surface_store,
    [PTX_sured] = lower_surface_reduce,
    // --- Tensor cores
    [PTX_mma] = lower_product,
    [PTX_wmma_mma] = lower_product,
    [PTX_wmma_load] = lower_tile_access,
    [PTX_wmma_store] = lower_tile_access,
    [PTX_ldmatrix] = lower_load_matrix,
    [PTX_stmatrix] = lower_store_matrix,
    [PTX_movmatrix] = lower_move_matrix,
    // --- Video
    [PTX_vadd] = lower_video,
    [PTX_vsub] = lower_video,
    [PTX_vabsdiff] = lower_video,
    [PTX_vmin] = lower_video,
    [PTX_vmax] = lower_video,
    [PTX_vshl] = lower_video,
    [PTX_vshr] = lower_video,
    [PTX_vset] = lower_video,
    [PTX_vadd2] = lower_packed_video,
    [PTX_vadd4] = lower_packed_video,
    [PTX_vsub2] = lower_packed_video,
    [PTX_vsub4] = lower_packed_video,
    [PTX_vavrg2] = lower_packed_video,
    [PTX_vavrg4] = lower_packed_video,
    [PTX_vabsdiff2] = lower_packed_video,
    [PTX_vabsdiff4] = lower_packed_video,
    [PTX_vmin2] = lower_packed_video,
    [PTX_vmin4] = lower_packed_video,
    [PTX_vmax2] = lower_packed_video,
    [PTX_vmax4] = lower_packed_video,
    [PTX_vset2] = lower_packed_video,
    [PTX_vset4] = lower_packed_video,
    // --- Hints that change only speed
    [PTX_prefetch] = take_rest,
    [PTX_setmaxnreg] = take_rest,
    [PTX_prefetchu] = take_rest,
    [PTX_applypriority] = take_rest,
    [PTX_discard] = take_rest,
    [PTX_pmevent] = take_rest,
    [PTX_bulk_prefetch] = take_rest,
    [PTX_createpolicy] = lower_policy,
    // The IR's own
    [PTX_subscript] = lower_subscript,
    [PTX_frame] = lower_frame,
    [PTX_unset] = lower_unset,
    [PTX_enter] = lower_enter,
    [PTX_leave] = lower_leave,
};

// --- The opcode

bool take(Lowering *lowering, Modifier modifier)
{
    bool has = opcode_has(&lowering->opcode, modifier);
    if (has)
        lowering->opcode = opcode_with(lowering->opcode, modifier, false);
    return has;
}

int take_one_of(Lowering *lowering, const Modifier *modifiers)
{
    for (int index = 0; modifiers[index] != MODIFIER_COUNT; index++)
        if (take(lowering, modifiers[index]))
            return index;
    return -1;
}

TypeName take_type_name(Lowering *lowering)
{
    TypeName type = opcode_type(&lowering->opcode);
    if (!type)
        lower_unsupported(lowering);
    lowering->opcode.types[opcode_type_count(&lowering->opcode) - 1] = TYPE_none;
    return type;
}

PtxType take_type(Lowering *lowering)
{
    PtxType type = TYPES[take_type_name(lowering)].type;
    if (!type.bytes)
        lower_unsupported(lowering);
    return type;
}

PtxSpace take_space(Lowering *lowering)
{
    PtxSpace space = lowering->opcode.space;
    take(lowering, MOD_remote); // a shared address names its block
    lowering->opcode.space = lowering->opcode.source_space;
    lowering->opcode.source_space = PTX_SPACE_GENERIC;
    return space;
}

uint32_t take_vector(Lowering *lowering)
{
    uint32_t elements = MAX(lowering->opcode.vector, 1);
    lowering->opcode.vector = 0;
    return elements;
}

void take_order_and_scope(Lowering *lowering)
{
    lowering->opcode.order = SEMANTICS_WEAK;
    lowering->opcode.has_scope = false;
}

void take_rest(Lowering *lowering)
{
    lowering->opcode = (Opcode){.operation = lowering->opcode.operation};
}

// --- Instructions

static void lower_guarded(Lowering *lowering, const Instruction *instruction)
{
    lowering->opcode = *instruction->opcode;
    Lower *lower_it = lowerers[instruction->opcode->operation] ?: lower_computation;
    if (instruction->effect == EFFECT_UNKNOWN)
        lower_unsupported(lowering);
    if (instruction->guard && lower_it != lower_branch) {
        uint32_t past = lowering->code->labels++;
        emit_branch(lowering, read_operand(lowering, instruction->guard, TYPE_B32), true, past);
        lower_coverage(lowering);
        lower_it(lowering);
        arrput(lowering->code->ops, op_label(past));
    } else {
        lower_coverage(lowering);
        lower_it(lowering);
    }
    if (opcode_key(&lowering->opcode) !=
        opcode_key(&(Opcode){.operation = lowering->opcode.operation}))
        lower_unsupported_modifier(lowering, lowering->opcode);
}

static void lower_instruction(Lowering *lowering, const Instruction *instruction)
{
    size_t emitted = arrlenu(lowering->code->ops);
    lowering->instruction = instruction;
    if (!setjmp(lowering->unsupported)) {
        lower_guarded(lowering, instruction);
        watch_wrapping(lowering, emitted);
        return;
    }
    arrsetlen(lowering->code->ops, emitted);
    emit_refusal(lowering);
}

// --- The kernel

static void declare_registers(Lowering *lowering)
{
    const Ir *ir = lowering->ir;
    FOR_EACH (type, ir->registers)
        arrput(lowering->first_word, new_registers(lowering, (type->bytes + 3U) / 4));
    FOR_EACH (each, ir->stack_variables) {
        const PtxVariable *variable = &(*each)->variable;
        bool is_frame = variable->space == PTX_SPACE_LOCAL;
        if (!is_frame && variable->size > MIB)
            decoder_refuse(lowering->decoder, "it passes more than 1 MiB to a function");
        uint32_t first = new_registers(lowering, is_frame ? 1 : (variable->size + 3) / 4);
        arrput(lowering->variable_words, first);
    }
    lowering->carry = new_value(lowering, 1).word[0];
    lowering->declared = lowering->code->registers;
    lowering->is_set = NEW_ARRAY(bool, lowering->declared);
}

static void declare_memory(Lowering *lowering)
{
    const Ir *ir = lowering->ir;
    Decoder *decoder = lowering->decoder;
    if (MAX(ir->traits.local_bytes, ir->level_bytes) > 4 * MIB)
        decoder_refuse(decoder, "a thread needs more than 4 MiB of local memory");
    if (arrlen(ir->shared) > MOST_SHARED_ARRAYS)
        decoder_refuse(decoder, "it has more than 4000 shared variables");
    if (arrlen(ir->shared) > MOST_ARRAYS_IN_CLUSTER &&
        (ir->traits.reaches_peers || ir->traits.has_async_units))
        decoder_refuse(decoder,
                       "it has more than 120 shared variables, with clusters or bulk copies");
    decoder->stack_words = (uint32_t)ir->traits.local_bytes / 4;
    decoder->kernel->level_frames = (uint32_t)ir->level_bytes / 4;
    FOR_EACH (array, ir->shared) {
        bool is_dynamic = ir_is_dynamic_shared(*array);
        arrput(decoder->kernel->shared,
               ((SharedVariable){
                   (*array)->name, is_dynamic ? 0 : (uint32_t)MIN((*array)->size, UINT32_MAX),
                   is_dynamic, .alignment = ir->shared_alignments[array - ir->shared],
                   .offset =
                       ir->traits.has_async_units ? ir->shared_offsets[array - ir->shared] : 0}));
    }
    FOR_EACH (callee, ir->callees) {
        hmput(lowering->callee_numbers, *callee, (uint32_t)(callee - ir->callees));
        arrput(decoder->kernel->callees,
               ((Callee){*callee, .stack_bytes = ir_call_bytes(*callee)}));
    }
}

// A tiled kernel's warps repeat each other's loads, and on a GPU they run close together. So each
// warp lets the others catch up when it turns from global loads to stores, or back. `seen` has a
// bit for each of those effects since they were last together.
static void keep_warps_in_step(Lowering *lowering, const Instruction *instruction, uint32_t *seen)
{
    const uint32_t both = 1U << EFFECT_LOAD | 1U << EFFECT_STORE;
    if (instruction->effect == EFFECT_BARRIER)
        *seen = 0;
    else if (instruction->is_target)
        *seen = both;
    uint32_t own = 1U << instruction->effect & both;
    if (!own || instruction->access.space != PTX_SPACE_GLOBAL ||
        instruction->access.strength != STRENGTH_PLAIN)
        return;
    lowering->instruction = instruction;
    if (*seen & ~own)
        emit(lowering, OP_EFFECT, run_give_way);
    else
        own |= *seen;
    *seen = own;
}

void lower(Decoder *decoder)
{
    const Ir *ir = decoder->ir;
    Lowering lowering = {decoder, ir, &decoder->code,
                         .publishes_pointers = publishes_local_pointers(ir)};
    decoder->code.labels = (uint32_t)arrlen(ir->code);
    coverage_list_program(ir->program);
    declare_memory(&lowering);
    declare_registers(&lowering);
    uint32_t since_barrier = 0;
    for (uint32_t i = 0; i < arrlen(ir->code); i++) {
        if (ir->code[i].is_target || i == ir->start)
            arrput(decoder->code.ops, op_label(i));
        if (ir->kernel->module->is_tiled)
            keep_warps_in_step(&lowering, &ir->code[i], &since_barrier);
        lower_instruction(&lowering, &ir->code[i]);
    }
    arrfree(lowering.first_word);
    arrfree(lowering.variable_words);
    free(lowering.is_set);
    hmfree(lowering.callee_numbers);
    hmfree(lowering.frame_numbers);
}
