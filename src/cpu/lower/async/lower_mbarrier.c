// Barriers in shared memory. An arrival is an atomic and a test is a load, which get the usual
// checks. cpu/async/mbarrier.h then applies what they order.
#include "cpu/lower/lower.h"

#include "cpu/isa/mbarrier.h"
#include "cpu/memory/async_copy.h"

static Op *emit_barrier_access(Lowering *lowering, OpKind kind, uint32_t operand)
{
    take_space(lowering);
    take_type(lowering);
    take_order_and_scope(lowering);
    Op *op = emit_access(lowering, kind, address_at(lowering, operand), access_of(lowering, 8));
    op->access.is_mbarrier = true;
    return op;
}

static Value low_word_of_address(Lowering *lowering, uint32_t operand)
{
    const PtxOperand *place = address_at(lowering, operand);
    Value base = read_address(lowering, place->items, lowering->instruction->opcode->space);
    return low_word_at(lowering, base, place->integer);
}

void lower_mbarrier_init(Lowering *lowering)
{
    Value state = COMPUTE(lowering, "mul.wide.u32", read_at(lowering, 1, TYPE_B32),
                          constant(lowering, 1 + (1 << MBARRIER_COUNT_BITS)));
    add_inputs(emit_barrier_access(lowering, OP_STORE, 0), state);
}

// Returns the state before it.
static Value emit_update(Lowering *lowering, uint32_t operand, Value arrivals, Value bytes)
{
    Op *op = emit_barrier_access(lowering, OP_ATOMIC, operand);
    op->update = lowering->opcode.operation == PTX_mbarrier_arrive_drop ? mbarrier_update_and_drop
                                                                        : mbarrier_update;
    add_inputs(op, pair_value(arrivals.word[0], bytes.word[0]));
    return add_outputs(lowering, op, 2);
}

void lower_arrival(Lowering *lowering)
{
    take(lowering, MOD_noComplete);
    Value one = constant(lowering, 1),
          given = lowering->instruction->operand_count > 2 ? read_at(lowering, 2, TYPE_B32) : one;
    Value state = take(lowering, MOD_expect_tx)
                      ? emit_update(lowering, 1, one, given)
                      : emit_update(lowering, 1, given, constant(lowering, 0));
    write_at(lowering, 0, state, TYPE_B64);
}

void lower_transaction_count(Lowering *lowering)
{
    Value bytes = read_at(lowering, 1, TYPE_B32);
    if (lowering->opcode.operation == PTX_mbarrier_complete_tx)
        bytes = COMPUTE(lowering, "neg.s32", bytes);
    emit_update(lowering, 0, constant(lowering, 0), bytes);
}

// Without .noinc the pending count goes up by one and then down again, so only the release remains.
void lower_arrival_of_copies(Lowering *lowering)
{
    Value barrier = low_word_of_address(lowering, 0);
    add_inputs(emit(lowering, OP_EFFECT, run_tie_copies), barrier);
    emit_update(lowering, 0, constant(lowering, take(lowering, MOD_noinc)), constant(lowering, 0));
}

void lower_mbarrier_test(Lowering *lowering)
{
    Value phase =
        take(lowering, MOD_parity)
            ? COMPUTE(lowering, "shl.b32", read_at(lowering, 2, TYPE_B32), constant(lowering, 31))
            : word_value(read_at(lowering, 2, TYPE_B64).word[1]);
    Op *op = emit_barrier_access(lowering, OP_LOAD, 1);
    add_inputs(op, phase);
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
    Value low = word_value(read_at(lowering, 1, TYPE_B64).word[0]);
    write_at(lowering, 0, COMPUTE(lowering, "and.b32", low, constant(lowering, MBARRIER_MOST)),
             TYPE_B32);
}
