// Emits the checks of a bulk or tensor copy, or of a store that completes at an mbarrier; see
// device/copies.cuh. The two steps before it are the probes of its source and its target.
#include "gpu/instrument/rewriter.h"
#include "ir/async.h"

#define ENDING " 32 %d 32 %%barrier 32 %%targets"

// Stores an operand in a member of the Actor.
static void emit_member(Rewriter *rewriter, size_t offset, size_t bytes, const PtxOperand *value)
{
    rewrite_widened(rewriter, "%wide", value);
    EMIT(rewriter, "st.local.u%zu [%%actor+%zu], %%wide;\n", 8 * bytes, offset);
}

static void emit_members(Rewriter *rewriter, size_t offset, size_t bytes, const PtxOperand *vector)
{
    FOR_ITEMS (item, vector) {
        emit_member(rewriter, offset, bytes, item);
        offset += bytes;
    }
}

static BulkCopy operands_of(const Step *step, PtxOperand *size)
{
    const Instruction *copy = step->instruction;
    if (ir_is_bulk_copy(copy))
        return ir_bulk_copy(copy);
    *size = ir_integer(step->access.size);
    return (BulkCopy){.target = ir_operand(copy, 0), .size = size, .barrier = ir_operand(copy, 2)};
}

static void emit_begin(Rewriter *rewriter, const Step *step, BulkCopy copy)
{
    EMIT(rewriter, "mov.b32 %%barrier, 0;\nmov.b32 %%count, 0;\nmov.b32 %%targets, 0;\n");
    if (copy.barrier) {
        rewrite_place(rewriter, copy.barrier);
        rewrite_shared_address(rewriter, step, copy.barrier);
        EMIT(rewriter, "mov.b32 %%barrier, %%low;\n");
    }
    if (copy.size)
        EMIT_ENDING_IN(rewriter, copy.size, "mov.b32 %%count, ");
    if (copy.blocks) {
        rewrite_widened(rewriter, "%wide", copy.blocks);
        EMIT(rewriter, "cvt.u32.u64 %%targets, %%wide;\nand.b32 %%targets, %%targets, 0xffff;\n");
    }
    CALL(rewriter, "%self", "begin_copy", ACTOR " 32 %%count");
}

static void emit_map(Rewriter *rewriter, const Step *probe, BulkCopy copy)
{
    const PtxOperand no_offset = ir_integer(0);
    emit_members(rewriter, offsetof(Actor, box.at), sizeof(int32_t), &copy.tensor->items[1]);
    if (copy.offsets)
        emit_members(rewriter, offsetof(Actor, box.offsets), sizeof(uint16_t), copy.offsets);
    else if (copy.mode == BOX_IM2COL)
        emit_member(rewriter, offsetof(Actor, box.offsets), sizeof(uint64_t), &no_offset);
    rewrite_place(rewriter, copy.tensor);
    CALL(rewriter, "%self", "find_map", ACTOR " 64 %%address 32 %u 32 %d 32 %u", copy.rank,
         copy.mode, rewrite_description(rewriter, probe, false));
}

static void emit_operand(Rewriter *rewriter, const Step *probe, BulkCopy copy)
{
    const PtxOperand *place = probe->writes ? copy.target : copy.source;
    uint32_t access = rewrite_description(rewriter, probe, false);
    if (place == copy.tensor) {
        CALL(rewriter, "%self", "copy_box", ACTOR " 32 %u 32 %%place", access);
        return;
    }
    rewrite_place(rewriter, place);
    if (probe->space == PTX_SPACE_GLOBAL) {
        rewrite_root_start(rewriter, probe);
        CALL(rewriter, "%self", "copy_global", ACTOR " 64 %%start 64 %%address 32 %u 32 %%place",
             access);
        return;
    }
    rewrite_shared_place(rewriter, probe, place);
    EMIT(rewriter, "mov.b32 %%place, %%low;\n");
    CALL(rewriter, "%self", "copy_shared", ACTOR " 32 %%low 32 %%rank " ARRAY " 32 %u 32 %u" ENDING,
         access | (copy.source ? 0 : ACCESS_AS_THREAD),
         copy.tensor ? TENSOR_SHARED_ALIGNMENT : probe->access.size,
         copy.barrier ? BY_MBARRIER : BY_BULK_GROUP);
}

void rewrite_copy(Rewriter *rewriter, const Step *step)
{
    PtxOperand size;
    BulkCopy copy = operands_of(step, &size);
    const Step *target = step - 1, *source = step - 2;
    emit_begin(rewriter, target, copy);
    EMIT(rewriter, "mov.b32 %%place, 0;\n");
    if (copy.tensor)
        emit_map(rewriter, copy.tensor == copy.target ? target : source, copy);
    if (copy.source)
        emit_operand(rewriter, source, copy);
    emit_operand(rewriter, target, copy);
    CALL(rewriter, "%verdict", "issue_copy", ACTOR ENDING,
         copy.barrier ? BY_MBARRIER : BY_BULK_GROUP);
    for (uint32_t i = 0; i < step->instruction->operand_count; i++)
        print_preparation(&rewriter->printer, &step->instruction->operands[i]);
    EMIT(rewriter, "setp.ne.u32 %%ok, %%verdict, 0;\n@%%ok ");
    print_instruction(&rewriter->printer, step->instruction);
}

void rewrite_map_edit(Rewriter *rewriter, const Instruction *edit)
{
    MapField field = ir_map_field(edit);
    rewrite_address(rewriter, edit);
    if (edit->opcode->space == PTX_SPACE_SHARED)
        EMIT(rewriter, "cvta.shared.u64 %%address, %%address;\n");
    CALL(rewriter, "%self", "begin_edit", ACTOR " 64 %%address");
    emit_member(rewriter, offsetof(Actor, edited) + field.offset, field.bytes, field.value);
    print_instruction(&rewriter->printer, edit);
    CALL(rewriter, "%self", "end_edit", ACTOR " 64 %%address");
}
