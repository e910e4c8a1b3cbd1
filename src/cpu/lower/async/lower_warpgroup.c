// wgmma, and the instructions that fence, commit and wait for it.
#include "cpu/lower/lower.h"

#include "cpu/async/warpgroup.h"
#include "cpu/isa/warpgroup_product.h"
#include "ir/async.h"

static void take_whole_warp(Lowering *lowering)
{
    take(lowering, MOD_sync);
    take(lowering, MOD_aligned);
    exempt(EXEMPT_MATRIX_IN_WARP, true);
    emit_collective(lowering, &COLLECTIVE_SYNC, 0, constant(lowering, ALL_LANES));
}

static void pass_registers(Lowering *lowering, uint32_t slot, const PtxOperand *vector,
                           uint32_t count)
{
    if (vector->kind != PTX_VECTOR || vector->count != count)
        lower_unsupported_part(lowering, "this number of registers");
    FOR_ITEMS (item, vector)
        emit_to_mailbox(lowering, slot++, read_operand(lowering, item, TYPE_B32));
}

void lower_warpgroup_product(Lowering *lowering)
{
    WarpgroupProduct parts = ir_warpgroup_product(lowering->instruction);
    ProductPlan plan = {lowering->opcode.shape,
                        parts.types[0],
                        {parts.types[1], parts.types[2]},
                        {parts.tiles[0], parts.tiles[1]},
                        .has_a_in_registers = parts.a->kind == PTX_VECTOR,
                        .is_sparse = parts.metadata,
                        .negates = parts.negates,
                        .saturates = take(lowering, MOD_satfinite),
                        .selector = parts.selector};
    if (!product_plan_complete(&plan))
        lower_unsupported(lowering);
    take(lowering, MOD_and);
    take(lowering, MOD_popc);
    lowering->opcode.shape = (Shape){0};
    memset(lowering->opcode.types, 0, sizeof lowering->opcode.types);
    take_whole_warp(lowering);

    if (plan.has_a_in_registers)
        pass_registers(lowering, PRODUCT_A, parts.a, PRODUCT_A_WORDS);
    else
        emit_to_mailbox(lowering, PRODUCT_A, read_operand(lowering, parts.a, TYPE_B64));
    emit_to_mailbox(lowering, PRODUCT_B, read_operand(lowering, parts.b, TYPE_B64));
    if (parts.metadata)
        emit_to_mailbox(lowering, PRODUCT_METADATA,
                        read_operand(lowering, parts.metadata, TYPE_B32));
    emit_to_mailbox(lowering, PRODUCT_ACCUMULATES,
                    read_operand(lowering, parts.accumulates, TYPE_PREDICATE));
    pass_registers(lowering, PRODUCT_ACCUMULATORS, parts.accumulators, product_accumulators(&plan));

    emit(lowering, OP_EFFECT, run_warpgroup_product)->data = must_copy(&plan, sizeof plan);
    emit_piece_load(lowering,
                    (MemoryAccess){ROOT_PRIVATE, .space = PTX_SPACE_SHARED, .is_async = true},
                    CHUNK_BYTES);
    uint32_t slot = PRODUCT_ACCUMULATORS;
    FOR_ITEMS (item, parts.accumulators)
        write_operand(lowering, item, word_value(mailbox(slot++)), TYPE_B32);
}

void lower_product_group(Lowering *lowering)
{
    PtxOperation operation = lowering->opcode.operation;
    int64_t count = operation == PTX_wgmma_wait_group ? operand_at(lowering, 0)->integer : 0;
    take_whole_warp(lowering);
    Op *op = emit(lowering, OP_EFFECT,
                  operation == PTX_wgmma_fence          ? run_product_fence
                  : operation == PTX_wgmma_commit_group ? run_commit_group
                                                        : run_wait_for_groups);
    op->mode = AGENT_PRODUCT;
    op->offset = count;
}
