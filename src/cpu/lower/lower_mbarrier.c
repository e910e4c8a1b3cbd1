// Barriers in shared memory. An arrival is an atomic that releases, and a test is a load that
// acquires, so the ordering rule needs to know nothing of them.
#include "cpu/lower/lower.h"

#include "cpu/isa/mbarrier.h"
#include "cpu/memory/async_copy.h"

static uint64_t arrive(uint64_t old, uint64_t count, UNUSED uint64_t unused)
{
    if ((uint32_t)old > count)
        return old - count;
    return ((old ^ PHASE_BIT) & ~(uint64_t)UINT32_MAX) | (old & ~PHASE_BIT) >> 32;
}

static uint64_t arrive_and_drop(uint64_t old, uint64_t count, uint64_t unused)
{
    return arrive(old - (count << 32), count, unused);
}

// An mbarrier of another block is refused.
static Op *emit_barrier_access(Lowering *lowering, OpKind kind, uint32_t operand)
{
    take_space(lowering);
    take_type(lowering);
    if (lowering->opcode.scope == SCOPE_BLOCK)
        take_order_and_scope(lowering);
    return emit_access(lowering, kind, address_at(lowering, operand), access_of(lowering, 8));
}

static Value low_word_of_address(Lowering *lowering, uint32_t operand)
{
    const PtxOperand *place = address_at(lowering, operand);
    Value base = read_address(lowering, place->items, lowering->instruction->opcode->space);
    return low_word_at(lowering, base, place->integer);
}

void lower_mbarrier_init(Lowering *lowering)
{
    Value count = read_at(lowering, 1, TYPE_B32);
    add_inputs(emit_barrier_access(lowering, OP_STORE, 0),
               pair_value(count.word[0], count.word[0]));
}

void lower_arrival(Lowering *lowering)
{
    take(lowering, MOD_noComplete);
    Value count = lowering->instruction->operand_count > 2 ? read_at(lowering, 2, TYPE_B32)
                                                           : constant(lowering, 1);
    Value wide = extend(lowering, count, TYPE_B32, 8);
    Op *op = emit_barrier_access(lowering, OP_ATOMIC, 1);
    op->update = lowering->opcode.operation == PTX_mbarrier_arrive ? arrive : arrive_and_drop;
    add_inputs(op, wide);
    write_at(lowering, 0, add_outputs(lowering, op, 2), TYPE_B64);
}

// Without .noinc the pending count goes up by one and then down again, so only the release remains.
void lower_arrival_of_copies(Lowering *lowering)
{
    Value barrier = low_word_of_address(lowering, 0);
    add_inputs(emit(lowering, OP_EFFECT, run_tie_copies), barrier);
    Op *op = emit_barrier_access(lowering, OP_ATOMIC, 0);
    op->update = arrive;
    add_inputs(op, constant64(lowering, take(lowering, MOD_noinc)));
    add_outputs(lowering, op, 2);
}

void lower_mbarrier_test(Lowering *lowering)
{
    Value phase =
        take(lowering, MOD_parity)
            ? COMPUTE(lowering, "shl.b32", read_at(lowering, 2, TYPE_B32), constant(lowering, 31))
            : word_value(read_at(lowering, 2, TYPE_B64).word[1]);
    Op *op = emit_barrier_access(lowering, OP_LOAD, 1);
    Value now = word_value(add_outputs(lowering, op, 2).word[1]);
    Value has_passed = field_of(lowering, COMPUTE(lowering, "xor.b32", now, phase), 31);
    Value barrier = low_word_of_address(lowering, 1);
    add_inputs(emit(lowering, OP_EFFECT, run_land_tied_copies),
               pair_value(barrier.word[0], has_passed.word[0]));
    write_at(lowering, 0, has_passed, TYPE_B32);
}

void lower_pending_count(Lowering *lowering)
{
    take_type(lowering);
    write_at(lowering, 0, word_value(read_at(lowering, 1, TYPE_B64).word[0]), TYPE_B32);
}
