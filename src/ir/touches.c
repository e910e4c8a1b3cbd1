// Says what each access means to other launches and to the host. A flag that they use orders only
// a part of this kernel: what can come after the wait, or before the signal. Loops are in one
// piece, so positions in the code tell which.
#include "ir/passes.h"

typedef struct {
    uint32_t first, last;
} Positions;

// The outermost loop around an instruction, or else the instruction. A callee may run at any time.
static Positions reach_of(const Ir *ir, uint32_t position)
{
    Positions reach = {position, position};
    if (position < ir->start)
        return (Positions){0, NO_POSITION};
    for (uint32_t i = position; i < arrlen(ir->code); i++)
        if (ir->code[i].effect == EFFECT_BRANCH && ir->code[i].target <= reach.first)
            reach = (Positions){ir->code[i].target, i};
    return reach;
}

static void note_scope(KernelTraits *traits, const Instruction *instruction)
{
    const MemoryAccess *access = &instruction->access;
    traits->has_fences |= access->releases && access->scope >= SCOPE_DEVICE;
    traits->has_system_fences |= access->releases && access->scope == SCOPE_SYSTEM;
    traits->has_system_atomics |=
        instruction->effect != EFFECT_FENCE && access->scope == SCOPE_SYSTEM;
}

static void note_reach(KernelTraits *traits, const MemoryAccess *access)
{
    bool is_narrow = access->strength >= STRENGTH_ATOMIC && access->scope != SCOPE_SYSTEM;
    if (access->strength != STRENGTH_PLAIN)
        *(is_narrow ? &traits->device_wide : &traits->system_wide) |= access->roots;
}

// No other launch can reach the counter of grid.sync(), so a wait for it orders nothing of theirs.
static bool is_of_grid_barrier(const Ir *ir, const Instruction *instruction)
{
    return ir_address(instruction) && ir_provenance(ir, ir_address(instruction)).is_foreign;
}

// The positions are of the first wait, the first read of a flag, and the last signal.
static void set_timings(Analyzer *analyzer, uint32_t waited, uint32_t read, uint32_t signalled)
{
    Ir *ir = analyzer->ir;
    for (uint32_t i = 0; i < arrlen(ir->code); i++) {
        if (!ir_accesses_memory(&ir->code[i]))
            continue;
        // A flag that is read and not waited for orders only what its value may have led to.
        uint32_t guard = ir->code[i].guard ? i : analyzer->nests[i].guard;
        bool is_after = i >= waited || (guard != NO_POSITION && guard >= read) ||
                        (i < ir->start && read != NO_POSITION);
        ir->code[i].access.timing =
            (is_after ? TIMING_AFTER_WAIT : 0) | (i < signalled ? TIMING_BEFORE_SIGNAL : 0);
    }
}

// After a wait with a timeout, a second look at the flag tells which of the two has ended it.
static bool reads_polled_flag(const Analyzer *analyzer, const Instruction *load)
{
    const PtxOperand *address = ir_address(load);
    if (load->effect != EFFECT_LOAD || load->access.strength != STRENGTH_VOLATILE || !address ||
        address->items->kind != PTX_REGISTER)
        return false;
    for (const Instruction *poll = analyzer->ir->code; poll < load; poll++) {
        const PtxOperand *polled =
            ir_accesses_memory(poll) && poll->access.touch == TOUCH_POLL ? ir_address(poll) : NULL;
        if (polled && polled->items->kind == PTX_REGISTER && polled->integer == address->integer &&
            original_of(analyzer, polled->items->index) ==
                original_of(analyzer, address->items->index))
            return true;
    }
    return false;
}

void classify_touches(Analyzer *analyzer)
{
    Ir *ir = analyzer->ir;
    uint32_t first_wait = NO_POSITION, first_read = NO_POSITION, last_signal = NO_POSITION;
    for (uint32_t i = 0; i < arrlen(ir->code); i++) {
        const Instruction *instruction = &ir->code[i];
        MemoryAccess *access = &ir->code[i].access;
        if (ir_accesses_memory(instruction) || instruction->effect == EFFECT_FENCE)
            note_scope(&ir->traits, instruction);
        if (!ir_accesses_memory(instruction) || access->roots == ROOT_PRIVATE)
            continue;
        access->touch = touch_kind(atomicity_of(access->strength, access->scope),
                                   instruction->effect != EFFECT_LOAD && !access->only_reads,
                                   access->observes, access->waits && !access->retries);
        if (reads_polled_flag(analyzer, instruction))
            access->touch = TOUCH_PEEK;
        bool waits = access->touch == TOUCH_POLL || access->touch == TOUCH_LOCK;
        ir->traits.waits |= waits;
        last_signal = touch_signals(access->touch) ? i : last_signal;
        if (is_of_grid_barrier(ir, instruction))
            continue;
        note_reach(&ir->traits, access);
        if (touch_reads_flag(access->touch) && access->observes)
            first_read = MIN(first_read, i);
        if (waits)
            first_wait = MIN(first_wait, i);
    }
    ir->traits.signals = last_signal != NO_POSITION;
    ir->traits.waits_beyond_grid = first_wait != NO_POSITION;
    ir->traits.first_wait = first_wait != NO_POSITION ? ir->code[first_wait].site : NULL;

    uint32_t waited = reach_of(ir, first_wait).first, read = reach_of(ir, first_read).first;
    uint32_t signalled =
        ir->traits.signals && ir->traits.has_fences ? reach_of(ir, last_signal).last : 0;
    set_timings(analyzer, waited, read, signalled);
}
