// Barriers in shared memory. An arrival is an atomic that releases, and a test is a load that
// acquires, so the ordering rule needs to know nothing of them.
#include "cpu/lower/lower.h"

#include "cpu/isa/mbarrier.h"
#include "cpu/memory/async_copy.h"

static uint64_t arrive(uint64_t old, uint64_t count, uint64_t unused)
{
    (void)unused;
    if ((uint32_t)old > count)
        return old - count;
    return ((old ^ PHASE_BIT) & ~(uint64_t)UINT32_MAX) | (old & ~PHASE_BIT) >> 32;
}

static uint64_t arrive_and_drop(uint64_t old, uint64_t count, uint64_t unused)
{
    return arrive(old - (count << 32), count, unused);
}

static MemoryAccess take_ordering(Lowering *lowering, bool releases)
{
    bool is_relaxed = take(lowering, "relaxed");
    take(lowering, releases ? "release" : "acquire");
    take(lowering, "cta");
    return (MemoryAccess){.size = 8,
                          .strength = STRENGTH_BLOCK_ATOMIC,
                          .is_mbarrier = true,
                          .releases = releases && !is_relaxed,
                          .acquires = !releases && !is_relaxed};
}

static void lower_arrival(Lowering *lowering, PtxSpace space, AtomicFunction *update)
{
    take(lowering, "noComplete");
    MemoryAccess access = take_ordering(lowering, true);
    access.update = update;
    Value count = lowering->instruction->operand_count > 2 ? read_at(lowering, 2, TYPE_B32)
                                                           : constant(lowering, 1);
    Value wide = extend(lowering, count, TYPE_B32, 8);
    Op *op = emit_access(lowering, OP_ATOMIC, address_at(lowering, 1), space, access);
    add_inputs(op, wide);
    write_at(lowering, 0, add_outputs(lowering, op, 2), TYPE_B64);
}

static Value low_word_of_address(Lowering *lowering, uint32_t operand, PtxSpace space)
{
    const PtxOperand *place = address_at(lowering, operand);
    return COMPUTE(lowering, "add.u32",
                   word_value(read_address(lowering, place->items, space).word[0]),
                   constant(lowering, (Word)place->integer));
}

// Without .noinc it adds the arrival that it then makes, so all that is left is the release.
void lower_arrival_of_copies(Lowering *lowering)
{
    PtxSpace space = take_space(lowering);
    take(lowering, "b64");
    MemoryAccess access = take_ordering(lowering, true);
    access.update = arrive;
    Value barrier = low_word_of_address(lowering, 0, space);
    add_inputs(emit(lowering, OP_EFFECT, run_tie_copies), barrier);
    Op *op = emit_access(lowering, OP_ATOMIC, address_at(lowering, 0), space, access);
    add_inputs(op, constant64(lowering, take(lowering, "noinc")));
    add_outputs(lowering, op, 2);
}

static void lower_test(Lowering *lowering, PtxSpace space)
{
    Value phase =
        take(lowering, "parity")
            ? COMPUTE(lowering, "shl.b32", read_at(lowering, 2, TYPE_B32), constant(lowering, 31))
            : word_value(read_at(lowering, 2, TYPE_B64).word[1]);
    Op *op = emit_access(lowering, OP_LOAD, address_at(lowering, 1), space,
                         take_ordering(lowering, false));
    Value now = word_value(add_outputs(lowering, op, 2).word[1]);
    Value has_passed = field_of(lowering, COMPUTE(lowering, "xor.b32", now, phase), 31);
    Value barrier = low_word_of_address(lowering, 1, space);
    add_inputs(emit(lowering, OP_EFFECT, run_land_tied_copies),
               pair_value(barrier.word[0], has_passed.word[0]));
    write_at(lowering, 0, has_passed, TYPE_B32);
}

void lower_memory_barrier(Lowering *lowering)
{
    PtxSpace space = take_space(lowering);
    take(lowering, "b64");
    if (take(lowering, "init")) {
        Value count = read_at(lowering, 1, TYPE_B32);
        Op *op = emit_access(lowering, OP_STORE, address_at(lowering, 0), space,
                             (MemoryAccess){.size = 8});
        add_inputs(op, pair_value(count.word[0], count.word[0]));
    } else if (take(lowering, "arrive")) {
        lower_arrival(lowering, space, arrive);
    } else if (take(lowering, "arrive_drop")) {
        lower_arrival(lowering, space, arrive_and_drop);
    } else if (take_one_of(lowering, "test_wait try_wait") >= 0) {
        lower_test(lowering, space);
    } else if (take(lowering, "pending_count")) {
        write_at(lowering, 0, word_value(read_at(lowering, 1, TYPE_B64).word[0]), TYPE_B32);
    } else if (!take(lowering, "inval")) {
        lower_unsupported(lowering);
    }
}
