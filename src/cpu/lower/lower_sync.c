// Barriers, fences, and the operations that the lanes of a mask do together. The operands of those
// go through the mailbox, where lanes that wait at different instructions can find each other's.
#include "cpu/lower/lower.h"

#include "cpu/exec/barrier.h"
#include "cpu/isa/builtin.h"

// The mask is the last operand.
static void emit_for_mask(Lowering *lowering, const Collective *collective, int mode)
{
    if (mode < 0)
        lower_unsupported(lowering);
    if (!take(lowering, MOD_sync))
        lower_unsupported_part(lowering, "the lack of `.sync`");
    Value mask = read_at(lowering, lowering->instruction->operand_count - 1, TYPE_B32);
    emit_collective(lowering, collective, (uint32_t)mode, mask);
}

static void collect(Lowering *lowering)
{
    write_one_or_two(lowering, word_value(mailbox(COLLECTIVE_RESULT)),
                     word_value(mailbox(COLLECTIVE_RESULT + 1)));
}

void lower_shuffle(Lowering *lowering)
{
    take_type(lowering);
    for (uint32_t i = 0; i < 3; i++)
        emit_to_mailbox(lowering, i, read_at(lowering, i + 1, TYPE_B32));
    emit_for_mask(lowering, &COLLECTIVE_SHUFFLE, TAKE_ONE_OF(lowering, SHUFFLE_MODES));
    write_one_or_two(lowering, receive_shuffled(lowering),
                     word_value(mailbox(COLLECTIVE_RESULT + 1)));
}

void lower_vote(Lowering *lowering)
{
    take_type(lowering);
    emit_to_mailbox(lowering, 0, read_at(lowering, 1, TYPE_PREDICATE));
    emit_for_mask(lowering, &COLLECTIVE_VOTE, TAKE_ONE_OF(lowering, VOTE_MODES));
    collect(lowering);
}

void lower_match(Lowering *lowering)
{
    PtxType type = take_type(lowering);
    emit_to_mailbox(lowering, 0, extend(lowering, read_at(lowering, 1, type), type, 8));
    emit_for_mask(lowering, &COLLECTIVE_MATCH, TAKE_ONE_OF(lowering, MATCH_MODES));
    collect(lowering);
}

void lower_reduce(Lowering *lowering)
{
    PtxType type = take_type(lowering);
    int mode = TAKE_ONE_OF(lowering, REDUCE_MODES);
    if (mode >= REDUCE_MIN && type.class == 's')
        mode += REDUCE_SIGNED_MIN - REDUCE_MIN;
    else if (mode >= REDUCE_MIN && type.class == 'f')
        mode += (take(lowering, MOD_NaN) ? REDUCE_MIN_OR_NAN : REDUCE_FLOAT_MIN) - REDUCE_MIN;
    else if (type.class == 'f')
        lower_unsupported(lowering);
    Value value = read_at(lowering, 1, type);
    emit_to_mailbox(lowering, 0,
                    take(lowering, MOD_abs) ? COMPUTE(lowering, "abs.f32", value) : value);
    emit_for_mask(lowering, &COLLECTIVE_REDUCE, mode);
    collect(lowering);
}

void lower_elect(Lowering *lowering)
{
    emit_for_mask(lowering, &COLLECTIVE_ELECT, 0);
    collect(lowering);
}

void lower_active_mask(Lowering *lowering)
{
    take_type(lowering);
    write_at(lowering, 0, add_outputs(lowering, emit(lowering, OP_EFFECT, run_active_mask), 1),
             TYPE_B32);
}

void lower_warp_sync(Lowering *lowering)
{
    emit_for_mask(lowering, &COLLECTIVE_SYNC, 0);
}

// bar.sync a{, b};  bar.arrive a, b;  bar.red.op d, a{, b}, c;
void lower_barrier(Lowering *lowering)
{
    const Instruction *barrier = lowering->instruction;
    if (lowering->opcode.scope == SCOPE_BLOCK)
        take_order_and_scope(lowering);
    bool is_aligned = take(lowering, MOD_aligned) || lowering->opcode.operation == PTX_bar;
    uint32_t reduces = take(lowering, MOD_red);
    int mode = TAKE_ONE_OF(lowering, BARRIER_MODES);
    if (mode < 0)
        lower_unsupported(lowering);
    if (reduces) {
        take_type(lowering);
        emit_to_mailbox(lowering, 0, read_at(lowering, barrier->operand_count - 1, TYPE_PREDICATE));
    }
    const PtxOperand *threads = ir_barrier_count(barrier);
    Value number = read_at(lowering, reduces, TYPE_B32);
    Value count = threads ? read_operand(lowering, threads, TYPE_B32) : (Value){0};
    Op *op = emit(lowering, OP_BARRIER, run_barrier);
    add_inputs(op, number);
    add_inputs(op, count);
    op->mode = (uint8_t)(mode | (is_aligned && !threads ? BARRIER_ALIGNED : 0));
    op->barrier = barrier->barrier;
    if (reduces)
        collect(lowering);
}

// Only the async proxy is told apart from a thread's own accesses.
static void lower_proxy_fence(Lowering *lowering)
{
    const Opcode opcode = lowering->opcode;
    bool is_shared_only = opcode.space == PTX_SPACE_SHARED || opcode_has(&opcode, MOD_async_proxy);
    if (opcode_has(&opcode, MOD_unknown))
        lower_unsupported(lowering);
    take_rest(lowering);
    if (opcode.proxy == PROXY_ASYNC && opcode.space != PTX_SPACE_GLOBAL)
        emit(lowering, OP_FENCE, run_proxy_fence)->mode = KNOWN_TO_ASYNC_SHARED;
    if (opcode.proxy == PROXY_ASYNC && !is_shared_only)
        emit(lowering, OP_FENCE, run_proxy_fence)->mode = KNOWN_TO_ASYNC_GLOBAL;
}

// A fence that is restricted to some accesses is taken to order all.
void lower_fence(Lowering *lowering)
{
    if (take(lowering, MOD_proxy) && !take(lowering, MOD_tensormap_proxy)) {
        lower_proxy_fence(lowering);
        return;
    }
    if (!lowering->opcode.has_scope)
        lower_unsupported(lowering);
    TAKE_ONE_OF(lowering, MOD_mbarrier_init, MOD_own_shared_only, MOD_cluster_shared_only);
    take_order_and_scope(lowering);
    emit(lowering, OP_FENCE, run_fence)->access = lowering->instruction->access;
}

void lower_sleep(Lowering *lowering)
{
    take_type(lowering);
    emit(lowering, OP_EFFECT, run_sleep);
}
