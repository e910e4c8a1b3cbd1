// The observed replay. Blocks run one at a time and out of their usual company, so a block that
// waits for another is left unfinished.
#include "cpu/profile/trace.h"

#include "cpu/check/taint.h"
#include "cpu/exec/schedule.h"
#include "cpu/isa/scalar.h"
#include "cpu/memory/access.h"
#include "cpu/replay/replay.h"
#include "finding/channel.h"

#include <math.h>

enum {
    MOST_UNSAMPLED = 64, // blocks in a grid that is replayed whole
    AT_EACH_END = 3,     // of an axis of a larger grid
};
#define SECONDS_FOR_TRACE 1.0

// Handlers have no argument for these, and only one launch runs at a time.
static Trace *current;
static Handler **handlers;

// --- Observing

static Coordinates coordinates_of(const Warp *warp, uint32_t lane)
{
    Dim3 thread = dim3_index(current->launch->block, warp_thread(warp, lane)),
         block = launch_block_index(current->launch, warp->block->id);
    return (Coordinates){{thread.x, thread.y, thread.z, block.x, block.y, block.z}};
}

static OpTrace *new_op_trace(const Op *op)
{
    OpTrace *trace = NEW(OpTrace);
    trace->series[0] = (Series){.lowest.integer = INT64_MAX, .highest.integer = INT64_MIN};
    if (op_is_comparison(op)) {
        trace->series[0] = trace->series[1] =
            (Series){.lowest.number = INFINITY, .highest.number = -INFINITY};
        char *form = strndup(op->computation->forms, strcspn(op->computation->forms, " "));
        Opcode opcode = opcode_parse(form);
        trace->is_unsigned = TYPES[opcode_type(&opcode)].type.class == 'u' &&
                             !opcode_has(&opcode, MOD_eq) && !opcode_has(&opcode, MOD_ne);
        free(form);
    }
    return trace;
}

// Counts the active lanes, and sets `first` to those that are here for the first time.
static OpTrace *visit(const Warp *warp, const Op *op, LaneMask *first)
{
    OpTrace **slot = &current->ops[op - current->kernel->ops];
    OpTrace *trace = *slot = *slot ?: new_op_trace(op);
    if (trace->block != warp->block->id + 1)
        memset(trace->seen, 0, sizeof trace->seen);
    trace->block = warp->block->id + 1;
    *first = warp->active & ~trace->seen[warp->index];
    trace->seen[warp->index] |= warp->active;
    trace->repeats |= *first != warp->active;
    trace->is_beyond_first_block |= warp->block->id != 0;
    trace->visits += (uint64_t)__builtin_popcount(warp->active);
    return trace;
}

static void add_number(Series *series, double value)
{
    series->lowest.number = MIN(value, series->lowest.number); // which leaves out a NaN
    series->highest.number = MAX(value, series->highest.number);
}

static const Op *run_unobserved(Warp *warp, const Op *op)
{
    return handlers[op - current->kernel->ops](warp, op);
}

static const Op *observe_access(Warp *warp, const Op *op)
{
    LaneMask first = 0, lanes = warp->active;
    OpTrace *trace = visit(warp, op, &first);
    FOR_LANES_IN (lane, lanes) {
        int64_t address = (int64_t)access_address(warp, op, lane);
        trace->series->lowest.integer = MIN(address, trace->series->lowest.integer);
        trace->series->highest.integer = MAX(address, trace->series->highest.integer);
    }
    const uint32_t sizes[] = {current->launch->block.x, current->launch->block.y,
                              current->launch->block.z};
    FOR_LANES_IN (lane, first) {
        Coordinates thread = coordinates_of(warp, lane);
        fitter_add(&trace->series->first, &thread, access_address(warp, op, lane));
        for (int axis = 0; axis < AXES; axis++) {
            uint64_t place = (uint64_t)thread.at[AXES + axis] * sizes[axis] + thread.at[axis];
            trace->extent[axis] = MAX(trace->extent[axis], place + 1);
        }
    }
    uint32_t bad_before = warp->bad_accesses;
    const Op *next = run_unobserved(warp, op);
    // A replay ends a thread that uses a stray load, but the accesses after it are wanted too.
    for (int i = 0; warp->bad_accesses != bad_before && i < op->outputs; i++) {
        taint_clear(warp, op->out[i], lanes);
        current->has_strays = true;
    }
    return next;
}

static uint64_t side_bits(const Warp *warp, const Op *op, int side, uint32_t lane, bool is_unsigned)
{
    uint32_t bytes = op->computation->operands[0].bytes, spare = 64 - 8 * bytes;
    const Slot *in = &op->in[side * op->inputs / 2];
    Word high = bytes > sizeof(Word) ? warp->slots[in[1]].lane[lane] : 0;
    uint64_t top = join_words(warp->slots[in[0]].lane[lane], high) << spare;
    return is_unsigned ? top >> spare : (uint64_t)((int64_t)top >> spare);
}

static double as_number(uint64_t bits, OperandType type, bool is_unsigned)
{
    if (type.is_float)
        return type.bytes == sizeof(f32) ? BIT_CAST(f32, (Word)bits) : BIT_CAST(f64, bits);
    return is_unsigned ? (double)bits : (double)(int64_t)bits;
}

static Relation relation_of(double a, double b)
{
    return a < b    ? RELATION_LESS
           : a > b  ? RELATION_GREATER
           : a == b ? RELATION_EQUAL
                    : RELATION_UNORDERED;
}

static const Op *observe_comparison(Warp *warp, const Op *op)
{
    if (!warp->block) // a copy of the operation, on trial values
        return op->computation->run(warp, op);
    OperandType type = op->computation->operands[0];
    LaneMask first = 0;
    OpTrace *trace = visit(warp, op, &first);
    FOR_LANES_IN (lane, warp->active) {
        double values[2];
        for (int side = 0; side < 2; side++) {
            uint64_t bits = side_bits(warp, op, side, lane, trace->is_unsigned);
            values[side] = as_number(bits, type, trace->is_unsigned);
            add_number(&trace->series[side], values[side]);
            if (first >> lane & 1 && !type.is_float) {
                Coordinates thread = coordinates_of(warp, lane);
                fitter_add(&trace->series[side].first, &thread, bits);
            }
        }
        trace->relations |= relation_of(values[0], values[1]);
    }
    const Op *next = run_unobserved(warp, op);
    trace->trues +=
        (uint64_t)__builtin_popcount(lanes_set(&warp->slots[op->out[0]]) & warp->active);
    return next;
}

static const Op *observe_branch(Warp *warp, const Op *op)
{
    LaneMask first = 0;
    visit(warp, op, &first)->trues += (uint64_t)__builtin_popcount(lanes_taking(warp, op));
    return run_unobserved(warp, op);
}

static void attach_observers(const Kernel *kernel)
{
    FOR_EACH (op, kernel->ops) {
        arrput(handlers, op->run);
        if (op_accesses_memory(op))
            op->run = observe_access;
        else if (op_is_comparison(op))
            op->run = observe_comparison;
        else if (op->kind == OP_BRANCH && op->inputs)
            op->run = observe_branch;
    }
}

// --- Running

// The next block number along an axis: those at each end, in the middle, and at `wanted`.
static uint32_t next_in_sample(uint32_t at, uint32_t size, uint32_t wanted)
{
    if (!current->is_sampled || at + 1 < AT_EACH_END || at + 1 + AT_EACH_END >= size)
        return at + 1;
    uint32_t next = size - AT_EACH_END;
    next = size / 2 > at ? MIN(next, size / 2) : next;
    return wanted > at ? MIN(next, wanted) : next;
}

// False if the replay must end.
static bool run_block(Block *block, uint32_t id, double deadline)
{
    block_start(block, id);
    do {
        block_run(block);
        if (!run_goes_on(block->run) || channel_tally()->interrupted ||
            seconds_on(CLOCK_THREAD_CPUTIME_ID) > deadline)
            return false;
    } while (block->state == BLOCK_BUSY);
    return true;
}

static bool run_sample(Block *block, Dim3 grid, Dim3 wanted)
{
    double deadline = seconds_on(CLOCK_THREAD_CPUTIME_ID) + SECONDS_FOR_TRACE;
    bool have_ended = true;
    for (uint32_t z = 0; z < grid.z; z = next_in_sample(z, grid.z, wanted.z))
        for (uint32_t y = 0; y < grid.y; y = next_in_sample(y, grid.y, wanted.y))
            for (uint32_t x = 0; x < grid.x; x = next_in_sample(x, grid.x, wanted.x)) {
                if (!run_block(block, (z * grid.y + y) * grid.x + x, deadline))
                    return false;
                have_ended &= block->state == BLOCK_DONE;
                current->has_whole_block |= block->state == BLOCK_DONE;
            }
    return have_ended;
}

Trace trace_launch(CpuRun *original, uint32_t block)
{
    const Launch *launch = original->launch;
    Trace trace = {launch, original->kernel, NEW_ARRAY(OpTrace *, arrlen(original->kernel->ops)),
                   .is_sampled = original->block_count > MOST_UNSAMPLED};
    // With no races to watch, a replay only keeps the launch from the program's memory.
    RaceCandidate *candidates = original->candidates;
    original->candidates = NULL;
    Replay *replay = replay_new(original, (ReplayPlan){REPLAY_PROVES, .order = ORDER_FORWARDS});
    schedule_take_over(replay->run);
    current = &trace;
    attach_observers(trace.kernel);

    Block *runner = block_new(replay->run->workers);
    trace.is_complete = run_sample(runner, launch->grid, dim3_index(launch->grid, block));
    block_free(runner);

    schedule_hand_back(replay->run);
    arrfree(handlers);
    current = NULL;
    replay_free(replay);
    original->candidates = candidates;
    return trace;
}

void trace_release(Trace *trace)
{
    for (ptrdiff_t i = 0; i < arrlen(trace->kernel->ops); i++)
        free(trace->ops[i]);
    free(trace->ops);
}
