// Emits the synchronization of a clocked kernel, around the program's own; see device/clocks.h.
#include "gpu/instrument/rewriter.h"
#include "ir/async.h"

void rewrite_begin_clocks(Rewriter *rewriter)
{
    EMIT(rewriter,
         ".local .align 16 .b8 actor[%zu];\n.reg .b64 %%actor;\nmov.u64 %%actor, actor;\n"
         ".reg .b32 %%rank, %%barrier, %%count, %%targets, %%place;\n",
         sizeof(Actor));
    CALL(rewriter, "%self", "begin_clocks", ACTOR);
    rewrite_plan_results(rewriter);
}

// --- Barriers

// A thread could learn the time of a faster one that has reached the barrier again, which would
// hide their races. So the threads meet once more, unless some only arrive.
void rewrite_clocked_barrier(Rewriter *rewriter, const Instruction *barrier)
{
    const PtxOperand *id = ir_operand(barrier, ir_result(barrier) != NULL),
                     *count = ir_barrier_count(barrier);
    EMIT_ENDING_IN(rewriter, id, "mov.b32 %%barrier, ");
    if (count)
        EMIT_ENDING_IN(rewriter, count, "mov.b32 %%count, ");
    CALL(rewriter, "%self", "reach_barrier", ACTOR " 32 %%barrier");
    print_instruction(&rewriter->printer, barrier);
    if (opcode_has(barrier->opcode, MOD_arrive))
        return;
    CALL(rewriter, "%self", "pass_barrier", ACTOR " 32 %%barrier");
    if (rewriter->kernel->analysis.has_arrivals)
        return;
    if (id->kind == PTX_INTEGER) // an unknown one would take up all of the block's barriers
        EMIT(rewriter, "barrier.sync %d", (int)id->integer);
    else
        EMIT(rewriter, "barrier.sync %%barrier");
    EMIT(rewriter, "%s;\n", count ? ", %count" : "");
}

// To the cells, the wait is a barrier of the block too.
static void emit_cluster_barrier(Rewriter *rewriter, const Instruction *barrier)
{
    if (opcode_has(barrier->opcode, MOD_arrive)) {
        CALL(rewriter, "%self", "reach_cluster_barrier", ACTOR);
        EMIT(rewriter, "barrier.cluster.arrive;\n");
        return;
    }
    EMIT(rewriter, "barrier.cluster.wait;\n");
    CALL(rewriter, "%self", "acquire", THREAD);
    CALL(rewriter, "%self", "barrier", THREAD " 64 %%step 32 0 32 0");
    CALL(rewriter, "%self", "pass_cluster_barrier", ACTOR);
}

static void emit_arrival(Rewriter *rewriter, const Step *step)
{
    const Instruction *arrival = step->instruction;
    if (arrival->opcode->operation == PTX_cp_async_mbarrier_arrive)
        CALL(rewriter, "%self", "hand_over_copies", ACTOR);
    rewrite_address(rewriter, arrival);
    rewrite_shared_place(rewriter, step, ir_address(arrival));
    CALL(rewriter, "%verdict", "arrive", ACTOR " 32 %%low 32 %%rank 32 %%array 32 %u",
         rewrite_description(rewriter, step, false));
    EMIT(rewriter, "setp.ne.u32 %%ok, %%verdict, 0;\n%s",
         opcode_has(arrival->opcode, MOD_remote) ? "@%ok " : "");
    print_instruction(&rewriter->printer, arrival);
}

static void emit_test(Rewriter *rewriter, const Step *step)
{
    const Instruction *test = step->instruction;
    uint32_t position = position_of(rewriter, step);
    rewrite_address(rewriter, test);
    rewrite_shared_place(rewriter, step, ir_address(test));
    if (opcode_has(test->opcode, MOD_parity))
        EMIT_ENDING_IN(rewriter, ir_operand(test, 2), "and.b32 %%count, 1, ");
    else
        EMIT(rewriter, "mov.b32 %%count, %d;\n", ANY_PARITY);
    print_instruction(&rewriter->printer, test);
    if (test->operands->kind != PTX_REGISTER)
        return;
    EMIT(rewriter, "@!%%r%u bra not_yet_%u;\n", test->operands->index, position);
    CALL(rewriter, "%self", "pass_mbarrier", ACTOR " 32 %%low 32 %%count");
    EMIT(rewriter, "not_yet_%u:\n", position);
}

// --- Groups

static void emit_commit(Rewriter *rewriter, Completion kind)
{
    CALL(rewriter, "%low", "commit", ACTOR " 32 %d", kind);
}

static void emit_wait(Rewriter *rewriter, const Instruction *wait, Completion kind)
{
    CALL(rewriter, "%low", "wait", ACTOR " 32 %d 32 %u", kind,
         wait->operand_count ? (uint32_t)wait->operands->integer : 0);
}

static void emit_after(Rewriter *rewriter, const Instruction *instruction)
{
    switch (instruction->opcode->operation) {
    case PTX_wgmma_commit_group:
        emit_commit(rewriter, BY_PRODUCT);
        break;
    case PTX_bulk_commit_group:
        emit_commit(rewriter, BY_BULK_GROUP);
        break;
    case PTX_cp_async_commit_group:
        emit_commit(rewriter, BY_CP_ASYNC);
        break;
    case PTX_wgmma_wait_group:
        emit_wait(rewriter, instruction, BY_PRODUCT);
        break;
    case PTX_bulk_wait_group:
        emit_wait(rewriter, instruction, BY_BULK_GROUP);
        break;
    case PTX_cp_async_wait_all:
        emit_commit(rewriter, BY_CP_ASYNC);
        emit_wait(rewriter, instruction, BY_CP_ASYNC);
        break;
    case PTX_cp_async_wait_group:
        emit_wait(rewriter, instruction, BY_CP_ASYNC);
        break;
    case PTX_fence:
        if (instruction->opcode->proxy == PROXY_ASYNC)
            CALL(rewriter, "%self", "proxy_fence", ACTOR);
        break;
    default:
        break;
    }
}

// --- Instructions

void rewrite_join(Rewriter *rewriter, const Instruction *collective)
{
    EMIT_ENDING_IN(rewriter, &collective->operands[collective->operand_count - 1],
                   "mov.b32 %%low, ");
    CALL(rewriter, "%self", "join_lanes", ACTOR " 32 %%low");
}

void rewrite_clocked(Rewriter *rewriter, const Step *step)
{
    const Instruction *instruction = step->instruction;
    const Opcode *opcode = instruction->opcode;
    if (opcode->operation == PTX_barrier_cluster) {
        emit_cluster_barrier(rewriter, instruction);
    } else if (step->access.is_mbarrier) {
        (instruction->effect == EFFECT_LOAD ? emit_test : emit_arrival)(rewriter, step);
    } else if (ir_is_warpgroup_product(instruction)) {
        rewrite_product(rewriter, step);
    } else if (opcode->operation == PTX_tensormap_replace) {
        rewrite_map_edit(rewriter, instruction);
    } else if (step->access.is_async) {
        rewrite_copy(rewriter, step);
    } else {
        if (OPCODE_IS(opcode, PTX_elect, PTX_shfl))
            rewrite_join(rewriter, instruction);
        if (opcode->operation == PTX_wgmma_fence)
            CALL(rewriter, "%self", "register_fence", ACTOR);
        if (opcode_has(opcode, MOD_tensormap_proxy))
            CALL(rewriter, "%self", "forget_maps", ACTOR);
        print_instruction(&rewriter->printer, instruction);
        emit_after(rewriter, instruction);
    }
}

// Each way out gets code of its own. At common code, the threads that leave early would wait for
// the others, which may be waiting for them to exit.
bool rewrite_exit(Rewriter *rewriter, const Step *step)
{
    const Ir *ir = rewriter->kernel->ir;
    const Instruction *next = step->instruction;
    if (next->effect == EFFECT_BRANCH)
        for (next = ir->code + next->target; next->effect == EFFECT_DECLARE;)
            next++;
    if (!ir->traits.reaches_peers || !OPCODE_IS(next->opcode, PTX_ret, PTX_exit))
        return false;
    const PtxOperand *guard = step->instruction->guard;
    uint32_t position = position_of(rewriter, step);
    if (guard)
        EMIT(rewriter, "@%s%%r%u bra stays_%u;\n", guard->negated ? "" : "!", guard->index,
             position);
    CALL(rewriter, "%self", "exit", ACTOR);
    EMIT(rewriter, "exit;\n");
    if (guard)
        EMIT(rewriter, "stays_%u:\n", position);
    return true;
}
