// Bulk and tensor copies, asynchronous stores, and the instructions that change a tensor map.
#include "cpu/lower/lower.h"

#include "cpu/async/bulk_copy.h"
#include "cpu/isa/mbarrier.h"
#include "ir/async.h"

static Value generic_address(Lowering *lowering, const PtxOperand *place, PtxSpace space)
{
    if (place->kind != PTX_ADDRESS)
        lower_unsupported_part(lowering, "this form of address");
    Value base = read_address(lowering, place->items, space);
    if (base.word[1] == constant(lowering, HIGH_SHARED).word[0])
        return pair_value(low_word_at(lowering, base, place->integer).word[0], base.word[1]);
    return COMPUTE(lowering, "add.u64", base, constant64(lowering, (uint64_t)place->integer));
}

static void pass(Lowering *lowering, BulkPlan *plan, uint32_t slot, Value value)
{
    emit_to_mailbox(lowering, slot, value);
    plan->operands |= ((1ULL << value.count) - 1) << slot;
}

static void pass_each(Lowering *lowering, BulkPlan *plan, uint32_t slot, uint32_t most,
                      const PtxOperand *operand)
{
    if (!operand)
        return;
    if (ptx_has_items(operand) && operand->count > most)
        lower_unsupported_part(lowering, "this number of operands");
    FOR_ITEMS (item, operand)
        pass(lowering, plan, slot++, read_operand(lowering, item, TYPE_B32));
}

static void pass_map(Lowering *lowering, BulkPlan *plan, const PtxOperand *tensor, Value address)
{
    enum { PIECE = 8 };
    Provenance provenance = ir_provenance(lowering->ir, tensor->items);
    MemoryAccess access = {provenance.roots ?: ROOT_UNKNOWN, .size = PIECE};
    if (tensor->count != 2)
        lower_unsupported_part(lowering, "this form of address");
    for (uint32_t offset = 0; offset < sizeof(TensorMap); offset += PIECE) {
        Op *load = emit_access_at(lowering, OP_LOAD, address, offset, access);
        pass(lowering, plan, BULK_MAP + offset / 4, add_outputs(lowering, load, PIECE / 4));
    }
    pass_each(lowering, plan, BULK_COORDINATES, TENSOR_MAX_RANK, &tensor->items[1]);
}

static Value slots_from(uint32_t first, uint32_t count)
{
    return (Value){count,
                   {mailbox(first), mailbox(first + 1), mailbox(first + 2), mailbox(first + 3)}};
}

static Op *emit_driven(Lowering *lowering, OpKind kind, uint32_t address, MemoryAccess access,
                       uint32_t size)
{
    access.size = (uint8_t)size;
    Op *op = emit_access_at(lowering, kind, slots_from(address, 2), 0, access);
    op->is_driven = true;
    return op;
}

static void set_outputs(Op *op, Value slots)
{
    memcpy(op->out, slots.word, sizeof op->out);
    op->outputs = (uint8_t)slots.count;
}

void emit_piece_load(Lowering *lowering, MemoryAccess access, uint32_t size)
{
    set_outputs(emit_driven(lowering, OP_LOAD, PIECE_SOURCE, access, size),
                slots_from(PIECE_BYTES, (size + 3) / 4));
}

static void emit_piece_store(Lowering *lowering, const BulkPlan *plan, uint32_t size)
{
    uint32_t words = (size + 3) / 4;
    bool reduces = plan->reduces && size >= 2 && size <= 8; // no other piece is used then
    Op *op = emit_driven(lowering, reduces ? OP_ATOMIC : OP_STORE, PIECE_TARGET,
                         access_of(lowering, 0), size);
    if (reduces) {
        op->update = reduce_piece;
        add_inputs(op, slots_from(PIECE_REDUCTION, words));
        set_outputs(op, slots_from(PIECE_BYTES + 2, words));
    }
    add_inputs(op, slots_from(PIECE_BYTES, words));
}

static void emit_copy(Lowering *lowering, BulkPlan plan, MemoryAccess source,
                      const PtxOperand *barrier)
{
    plan.has_barrier = barrier;
    if (barrier)
        pass(lowering, &plan, BULK_BARRIER,
             word_value(generic_address(lowering, barrier, PTX_SPACE_SHARED).word[0]));
    emit(lowering, OP_EFFECT, run_bulk_copy)->data = must_copy(&plan, sizeof plan);
    for (uint32_t size = 1; size <= CHUNK_BYTES; size *= 2) {
        emit_piece_load(lowering, source, size);
        emit_piece_store(lowering, &plan, size);
    }
    if (!barrier)
        return;
    MemoryAccess count = {ROOT_PRIVATE, .strength = STRENGTH_ATOMIC, .scope = SCOPE_CLUSTER,
                          .space = PTX_SPACE_SHARED, .is_mbarrier = true};
    Op *op = emit_driven(lowering, OP_ATOMIC, PIECE_TARGET, count, sizeof(uint64_t));
    op->update = mbarrier_update;
    add_inputs(op, slots_from(PIECE_BYTES, 2));
    set_outputs(op, slots_from(PIECE_BYTES + 2, 2));
}

static void take_reduction(Lowering *lowering, BulkPlan *plan)
{
    static const TensorType types[TYPE_COUNT] = {
        [TYPE_b32] = TENSOR_U32,  [TYPE_u32] = TENSOR_U32, [TYPE_s32] = TENSOR_S32,
        [TYPE_b64] = TENSOR_U64,  [TYPE_u64] = TENSOR_U64, [TYPE_s64] = TENSOR_S64,
        [TYPE_f16] = TENSOR_F16,  [TYPE_f32] = TENSOR_F32, [TYPE_f64] = TENSOR_F64,
        [TYPE_bf16] = TENSOR_BF16};
    int mode = TAKE_ONE_OF(lowering, REDUCTION_MODES);
    if (mode < 0)
        lower_unsupported(lowering);
    take(lowering, MOD_noftz);
    plan->reduces = true;
    plan->reduction = (uint32_t)mode;
    reduction_prepare(plan->reduction);
    if (plan->form == BULK_OF_BOX)
        return;
    plan->type = types[take_type_name(lowering)];
    if (!reduction_of(plan->reduction, plan->type))
        lower_unsupported(lowering);
}

// Those that ir_bulk_copy() has read.
static void take_copy_modifiers(Lowering *lowering)
{
    while (TAKE_ONE_OF(lowering, MOD_tensor, MOD_1d, MOD_2d, MOD_3d, MOD_4d, MOD_5d, MOD_tile,
                       MOD_im2col, MOD_im2col_no_offs, MOD_gather, MOD_scatter, MOD_complete_tx,
                       MOD_bulk_group, MOD_multicast, MOD_one_block, MOD_cache_policy,
                       MOD_cp_mask) >= 0)
        ;
}

void lower_bulk_copy(Lowering *lowering)
{
    BulkCopy copy = ir_bulk_copy(lowering->instruction);
    PtxSpace to = take_space(lowering), from = take_space(lowering);
    take_copy_modifiers(lowering);
    if (opcode_has(&lowering->opcode, MOD_unknown)) // it may have changed the operands
        lower_unsupported(lowering);
    BulkPlan plan = {copy.tensor ? BULK_OF_BOX : BULK_OF_RANGE,
                     copy.mode,
                     copy.rank,
                     .to_global = to == PTX_SPACE_GLOBAL,
                     .multicasts = copy.blocks,
                     .has_proxy = true};
    if (lowering->opcode.operation == PTX_bulk_reduce)
        take_reduction(lowering, &plan);
    Value source = generic_address(lowering, copy.source, from),
          target = generic_address(lowering, copy.target, to);
    if (copy.tensor)
        pass_map(lowering, &plan, copy.tensor, plan.to_global ? target : source);
    pass(lowering, &plan, BULK_SOURCE, source);
    pass(lowering, &plan, BULK_TARGET, target);
    pass_each(lowering, &plan, BULK_SIZE, 1, copy.size);
    pass_each(lowering, &plan, BULK_BLOCKS, 1, copy.blocks);
    pass_each(lowering, &plan, BULK_BYTES, 1, copy.bytes);
    pass_each(lowering, &plan, BULK_OFFSETS, TENSOR_MAX_RANK - 2, copy.offsets);
    emit_copy(lowering, plan, ir_bulk_source(lowering->ir, lowering->instruction), copy.barrier);
}

void lower_bulk_group(Lowering *lowering)
{
    bool waits = lowering->opcode.operation == PTX_bulk_wait_group;
    int64_t count = waits ? operand_at(lowering, 0)->integer : 0;
    Op *op = emit(lowering, OP_EFFECT, waits ? run_wait_for_groups : run_commit_group);
    op->mode = take(lowering, MOD_read) ? AGENT_GROUP_READ : AGENT_GROUP_WRITE;
    op->offset = count;
}

// --- Stores

static void emit_value_copy(Lowering *lowering, BulkPlan plan, Value value, uint32_t barrier)
{
    pass(lowering, &plan, BULK_TARGET,
         generic_address(lowering, address_at(lowering, 0), PTX_SPACE_SHARED));
    pass(lowering, &plan, BULK_SIZE, constant(lowering, 4 * value.count));
    pass(lowering, &plan, BULK_VALUE, value);
    emit_copy(lowering, plan, (MemoryAccess){.roots = ROOT_PRIVATE}, address_at(lowering, barrier));
}

// With no mbarrier, st.async and red.async are an ordinary release.
void lower_async_store(Lowering *lowering)
{
    bool reduces = lowering->opcode.operation == PTX_red_async;
    if (!take(lowering, MOD_complete_tx)) {
        (reduces ? lower_atomic : lower_store)(lowering);
        return;
    }
    take_space(lowering);
    take_order_and_scope(lowering);
    BulkPlan plan = {.form = BULK_OF_VALUE};
    Opcode whole = lowering->opcode;
    Value value = read_stored(lowering, take_transfer(lowering));
    if (reduces) {
        lowering->opcode = whole;
        take_reduction(lowering, &plan);
    }
    emit_value_copy(lowering, plan, value, 2);
}

// A request may always fail, and here it does: each cluster then does only its own share.
void lower_try_cancel(Lowering *lowering)
{
    BulkPlan plan = {BULK_OF_VALUE, .multicasts = take(lowering, MOD_multicast_all)};
    take_rest(lowering);
    Value ranks =
        word_value(decoder_input(lowering->decoder, (Input){INPUT_SPECIAL, SPECIAL_RANKS}));
    pass(lowering, &plan, BULK_BLOCKS,
         COMPUTE(lowering, "bmsk.clamp.b32", constant(lowering, 0), ranks));
    Slot zero = constant(lowering, 0).word[0];
    emit_value_copy(lowering, plan, (Value){4, {zero, zero, zero, zero}}, 1);
}

void lower_query_cancel(Lowering *lowering)
{
    take_rest(lowering);
    Value response = read_at(lowering, 1, (PtxType){'b', 16});
    FOR_ITEMS (item, operand_at(lowering, 0))
        write_operand(lowering, item, word_value(response.word[0]), TYPE_B32);
}

// st.bulk is a loop of the thread's own stores.
void lower_bulk_fill(Lowering *lowering)
{
    enum { STEP = 8 };
    uint32_t top = lowering->code->labels++, end = lowering->code->labels++;
    Value start = generic_address(lowering, address_at(lowering, 0), take_space(lowering));
    Value size = read_at(lowering, 1, TYPE_B32), done = new_value(lowering, 1);
    emit_moves(lowering, done, constant(lowering, 0));
    arrput(lowering->code->ops, op_label(top));
    emit_branch(lowering, COMPUTE(lowering, "setp.lt.u32", done, size), true, end);
    Value low = COMPUTE(lowering, "add.u32", word_value(start.word[0]), done);
    add_inputs(emit_access_at(lowering, OP_STORE, pair_value(low.word[0], start.word[1]), 0,
                              access_of(lowering, STEP)),
               constant64(lowering, 0));
    emit_moves(lowering, done, COMPUTE(lowering, "add.u32", done, constant(lowering, STEP)));
    arrput(lowering->code->ops, op_jump(top, lowering->instruction->site));
    arrput(lowering->code->ops, op_label(end));
}

// --- Tensor maps

void lower_map_replace(Lowering *lowering)
{
    MapField field = ir_map_field(lowering->instruction);
    if (!field.bytes)
        lower_unsupported(lowering);
    Value value = read_at(lowering, (uint32_t)(field.value - lowering->instruction->operands),
                          take_type(lowering));
    Value map = generic_address(lowering, address_at(lowering, 0), take_space(lowering));
    take_rest(lowering);
    add_inputs(
        emit_access_at(lowering, OP_STORE, map, field.offset, access_of(lowering, field.bytes)),
        value);
}

// The warp makes this copy together, a word in each lane.
void lower_map_copy(Lowering *lowering)
{
    take_rest(lowering);
    Value lane = word_value(decoder_input(lowering->decoder, (Input){INPUT_SPECIAL, SPECIAL_LANE})),
          four = constant(lowering, sizeof(Word)), all = constant(lowering, ALL_LANES);
    Value source = generic_address(lowering, address_at(lowering, 1), PTX_SPACE_SHARED),
          target = generic_address(lowering, address_at(lowering, 0), PTX_SPACE_GLOBAL);
    source.word[0] =
        COMPUTE(lowering, "mad.lo.u32", lane, four, word_value(source.word[0])).word[0];
    target = COMPUTE(lowering, "mad.wide.u32", lane, four, target);
    emit_collective(lowering, &COLLECTIVE_SYNC, 0, all);
    Op *load =
        emit_access_at(lowering, OP_LOAD, source, 0,
                       (MemoryAccess){ROOT_PRIVATE, .size = sizeof(Word), .space = PTX_SPACE_SHARED,
                                      .may_race_in_shared = true});
    Value word = add_outputs(lowering, load, 1);
    add_inputs(emit_access_at(lowering, OP_STORE, target, 0, access_of(lowering, sizeof(Word))),
               word);
    emit_collective(lowering, &COLLECTIVE_SYNC, 0, all);
}
