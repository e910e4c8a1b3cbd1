// A flag that another launch or the host uses orders only a part of this kernel: what can come
// after the wait, or before the signal. Loops are in one piece, so positions in the code tell
// which.
#include "cpu/analysis/tracer.h"

typedef struct {
    uint32_t first, last;
} Positions;

// The outermost loop around an operation, or else the operation. A callee may run at any time.
static Positions reach_of(const Tracer *tracer, const Graph *graph, uint32_t position)
{
    Positions reach = {position, position};
    if (position < position_of(graph, tracer->decoder->entry_label))
        return (Positions){0, tracer->op_count};
    for (uint32_t i = position; i < tracer->op_count; i++) {
        const Op *op = &tracer->ops[i];
        if (op->kind == OP_BRANCH && position_of(graph, op->label) <= reach.first)
            reach = (Positions){position_of(graph, op->label), i};
    }
    return reach;
}

static void note_fences(const Tracer *tracer, KernelTraits *traits)
{
    FOR_EACH (op, tracer->ops) {
        bool is_access = op_accesses_memory(op);
        bool is_wide = is_access ? op->access.strength != STRENGTH_BLOCK_ATOMIC
                                 : op->kind == OP_FENCE && op->mode != SCOPE_BLOCK;
        traits->has_fences |= is_wide && op->access.releases;
        traits->has_system_fences |= is_wide && op->access.releases && op->access.is_for_host;
        traits->has_system_atomics |= is_access && op->access.is_for_host;
    }
}

void trace_touches(const Tracer *tracer, const Graph *graph)
{
    KernelTraits *traits = &tracer->decoder->kernel->traits;
    uint32_t none = tracer->op_count, first_wait = none, first_look = none, last_signal = none;
    for (uint32_t i = 0; i < tracer->op_count; i++) {
        const Op *op = &tracer->ops[i];
        MemoryAccess *access = &tracer->ops[i].access;
        if (!op_accesses_memory(op) || access->roots == ROOT_PRIVATE)
            continue;
        access->touch = touch_kind(access->strength, op->kind != OP_LOAD && !access->only_reads,
                                   access->observes, access->waits && !access->retries);
        if (touch_reads_flag(access->touch) && access->observes)
            first_look = MIN(first_look, i);
        if (access->touch == TOUCH_POLL || access->touch == TOUCH_LOCK)
            first_wait = MIN(first_wait, i);
        last_signal = touch_signals(access->touch) ? i : last_signal;
    }
    note_fences(tracer, traits);
    traits->signals = last_signal != none;
    traits->waits = first_wait != none;

    uint32_t entry = position_of(graph, tracer->decoder->entry_label);
    uint32_t waited = first_wait == none ? none : reach_of(tracer, graph, first_wait).first;
    uint32_t looked = first_look == none ? none : reach_of(tracer, graph, first_look).first;
    uint32_t signalled =
        traits->signals && traits->has_fences ? reach_of(tracer, graph, last_signal).last : 0;
    for (uint32_t i = 0; i < tracer->op_count; i++) {
        Op *op = &tracer->ops[i];
        if (!op_accesses_memory(op))
            continue;
        // A flag that is only looked at orders no more than what its value may have led to.
        const Op *guard = tracer->guards[i];
        bool is_after = i >= waited || (guard && guard - tracer->ops >= looked) ||
                        (i < entry && looked != none);
        op->access.timing =
            (is_after ? TIMING_AFTER_WAIT : 0) | (i < signalled ? TIMING_BEFORE_SIGNAL : 0);
    }
}
