// Emits the check of a Numba subscript (model/subscript.h). An index in [0, extent) costs one
// comparison. The first thread with another one hands all of the subscript's values to the host.
#include "gpu/instrument/rewriter.h"

static const PtxOperand *index_of(const Step *step, uint32_t axis)
{
    return &step->instruction->operands[SUBSCRIPT_DATA + 1 + VALUES_PER_AXIS * axis];
}

// Sets %wide to the index of an axis, and %limit to its extent.
static void emit_axis(Rewriter *rewriter, const Step *step, uint32_t axis)
{
    EMIT_ENDING_IN(rewriter, index_of(step, axis), "mov.b64 %%wide, ");
    EMIT_ENDING_IN(rewriter, index_of(step, axis) + 1, "mov.b64 %%limit, ");
}

// Sets %verdict to the kind of report that the indices call for, or to REPORT_PLAIN_INDEX.
static void emit_verdict(Rewriter *rewriter, const Step *step)
{
    const Subscript *subscript = step->instruction->subscript;
    EMIT(rewriter, "mov.b32 %%verdict, %d;\n", REPORT_PLAIN_INDEX);
    for (uint32_t axis = 0; axis < subscript->rank; axis++) {
        if (!(subscript->checked >> axis & 1))
            continue;
        emit_axis(rewriter, step, axis);
        CALL(rewriter, "%verdict", "judge_index", "32 %%verdict 64 %%wide 64 %%limit 32 %d 32 %d",
             subscript->wrapping >> axis & 1, subscript->varying >> axis & 1);
    }
}

static void emit_report(Rewriter *rewriter, const Step *step, uint32_t site)
{
    const Instruction *instruction = step->instruction;
    CALL(rewriter, "%address", "subscript", THREAD " 32 %%verdict 32 %u", site);
    EMIT(rewriter, "setp.eq.u64 %%ok, %%address, 0;\n@%%ok bra indices_done;\n");
    for (uint32_t i = SUBSCRIPT_DATA; i < instruction->operand_count; i++) {
        EMIT_ENDING_IN(rewriter, &instruction->operands[i], "mov.b64 %%wide, ");
        EMIT(rewriter, "st.volatile.global.b64 [%%address+%zu], %%wide;\n",
             (i - SUBSCRIPT_DATA) * sizeof(int64_t));
    }
}

// Where an index may wrap, the host must also learn that some thread's did not. A bit of %plain
// says that this thread has told it.
void rewrite_subscript(Rewriter *rewriter, const Step *step, uint32_t site)
{
    const Subscript *subscript = step->instruction->subscript;
    uint32_t told = subscript->varying ? 1U << rewriter->subscripts++ % 32 : 0;
    EMIT(rewriter, "{\nand.b32 %%low, %%plain, %u;\nsetp.eq.u32 %%ok, %%low, %u;\n", told, told);
    for (uint32_t axis = 0; axis < subscript->rank; axis++) {
        if (!(subscript->checked >> axis & 1))
            continue;
        emit_axis(rewriter, step, axis);
        EMIT(rewriter, "setp.lt.and.u64 %%ok, %%wide, %%limit, %%ok;\n");
    }
    EMIT(rewriter, "@%%ok bra indices_done;\n");
    emit_verdict(rewriter, step);
    EMIT(rewriter, "setp.eq.u32 %%ok, %%verdict, %d;\n@%%ok or.b32 %%plain, %%plain, %u;\n",
         REPORT_PLAIN_INDEX, told);
    emit_report(rewriter, step, site);
    EMIT(rewriter, "indices_done:\n}\n");
}
