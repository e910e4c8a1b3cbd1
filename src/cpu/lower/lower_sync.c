// Barriers, fences, and the operations that the lanes of a mask do together. The operands of those
// go through the mailbox, where lanes that wait at different instructions can find each other's.
#include "cpu/lower/lower.h"

#include "cpu/exec/barrier.h"
#include "cpu/isa/builtin.h"
#include "cpu/isa/collective.h"

#define TYPE_PREDICATE ((PtxType){'p', 4})

static void post(Lowering *lowering, uint32_t first, Value value)
{
    for (uint32_t i = 0; i < value.count; i++)
        emit_move(lowering, mailbox(first + i), value.word[i]);
}

// The mask is the last operand.
static void emit_collective(Lowering *lowering, const Collective *collective, int mode)
{
    if (mode < 0 || !take(lowering, "sync"))
        lower_unsupported(lowering);
    Value mask = read_at(lowering, lowering->instruction->operand_count - 1, TYPE_B32);
    Op *op = emit(lowering, OP_COLLECTIVE, run_collective);
    add_inputs(op, mask);
    op->data = collective;
    op->mode = (uint8_t)mode;
}

// d, or d|p.
static void collect(Lowering *lowering)
{
    const PtxOperand *destination = operand_at(lowering, 0);
    bool is_pair = destination->kind == PTX_PAIR;
    for (uint32_t i = 0; i <= is_pair; i++)
        write_operand(lowering, is_pair ? &destination->items[i] : destination,
                      word_value(mailbox(COLLECTIVE_RESULT + i)), TYPE_B32);
}

void lower_shuffle(Lowering *lowering)
{
    take(lowering, "b32");
    for (uint32_t i = 0; i < 3; i++)
        post(lowering, i, read_at(lowering, i + 1, TYPE_B32));
    emit_collective(lowering, &COLLECTIVE_SHUFFLE, take_one_of(lowering, SHUFFLE_MODES));
    collect(lowering);
}

void lower_vote(Lowering *lowering)
{
    take_one_of(lowering, "pred b32");
    post(lowering, 0, read_at(lowering, 1, TYPE_PREDICATE));
    emit_collective(lowering, &COLLECTIVE_VOTE, take_one_of(lowering, VOTE_MODES));
    collect(lowering);
}

void lower_match(Lowering *lowering)
{
    PtxType type = take_type(lowering, NULL);
    post(lowering, 0, extend(lowering, read_at(lowering, 1, type), type, 8));
    emit_collective(lowering, &COLLECTIVE_MATCH, take_one_of(lowering, MATCH_MODES));
    collect(lowering);
}

void lower_reduce(Lowering *lowering)
{
    PtxType type = take_type(lowering, NULL);
    int mode = type.class == 'f' ? -1 : take_one_of(lowering, REDUCE_MODES);
    if (type.class == 's' && (mode == REDUCE_MIN || mode == REDUCE_MAX))
        mode += REDUCE_SIGNED_MIN - REDUCE_MIN;
    post(lowering, 0, read_at(lowering, 1, type));
    emit_collective(lowering, &COLLECTIVE_REDUCE, mode);
    collect(lowering);
}

void lower_active_mask(Lowering *lowering)
{
    take(lowering, "b32");
    write_at(lowering, 0, add_outputs(lowering, emit(lowering, OP_EFFECT, run_active_mask), 1),
             TYPE_B32);
}

// bar.sync a{, b};  bar.arrive a, b;  bar.red.op d, a{, b}, c;
void lower_barrier(Lowering *lowering)
{
    if (take(lowering, "warp")) {
        emit_collective(lowering, &COLLECTIVE_SYNC, 0);
        return;
    }
    take(lowering, "cta");
    bool is_aligned = take(lowering, "aligned") || starts_with(lowering->opcode, "bar.");
    uint32_t reduces = take(lowering, "red");
    int mode = take_one_of(lowering, BARRIER_MODES);
    if (mode < 0)
        lower_unsupported(lowering);

    uint32_t operands = lowering->instruction->operand_count;
    if (reduces) {
        take_one_of(lowering, "u32 pred");
        post(lowering, 0, read_at(lowering, --operands, TYPE_PREDICATE));
    }
    bool has_count = operands > reduces + 1;
    Value number = read_at(lowering, reduces, TYPE_B32);
    Value count = has_count ? read_at(lowering, reduces + 1, TYPE_B32) : (Value){0};
    Op *op = emit(lowering, OP_BARRIER, run_barrier);
    add_inputs(op, number);
    add_inputs(op, count);
    op->mode = (uint8_t)(mode | (is_aligned && !has_count ? BARRIER_ALIGNED : 0));
    if (reduces)
        collect(lowering);
}

void lower_fence(Lowering *lowering)
{
    int one_way = take_one_of(lowering, "acquire release");
    take_one_of(lowering, "sc acq_rel");
    int scope = take_one_of(lowering, "cta sys gl gpu cluster");
    if (scope < 0)
        lower_unsupported(lowering);
    Op *op = emit(lowering, OP_FENCE, run_fence);
    op->mode = scope == 0 ? SCOPE_BLOCK : SCOPE_DEVICE;
    op->access.is_for_host = scope == 1;
    op->access.acquires = one_way != 1;
    op->access.releases = one_way != 0;
}

void lower_sleep(Lowering *lowering)
{
    take(lowering, "u32");
    emit(lowering, OP_EFFECT, run_sleep);
}
