// Tracks which of a warp's slots are poisoned, and runs the operations that use them.
#include "cpu/check/taint.h"

#include "cpu/async/warpgroup.h"
#include "cpu/check/not_finite.h"
#include "cpu/check/wrapped.h"
#include "cpu/memory/local.h"
#include "cpu/replay/audit.h"
#include "model/pool.h"

enum { MOST_MISLED_TURNS = 64 };

static size_t slot_count(const Warp *warp)
{
    return kernel_slot_count(warp->block->kernel);
}

static void mark(Warp *warp, Slot slot, LaneMask lanes)
{
    Taint *taint = &warp->taint;
    if (!taint->lanes) {
        taint->lanes = pool_take(slot_count(warp) * sizeof(LaneMask));
        taint->bits = pool_take(slot_count(warp) * sizeof(Words));
        taint->origins = pool_take(slot_count(warp) * sizeof(Words));
    }
    if (!taint->lanes[slot] && taint->slots++ == 0)
        warp->stop = NULL; // makes the lanes continue through taint_step()
    taint->lanes[slot] |= lanes;
}

// A replay tracks only the values of racing reads (see cpu/replay/audit.h), and those in flight.
static bool is_followed(const Warp *warp, Poison poison)
{
    return poison.bits && (!warp->block->run->replay || poison.origin & ORIGIN_IN_FLIGHT ||
                           (poison.origin & ~ORIGIN_COMPUTED) == ORIGIN_RACING);
}

void taint_set(Warp *warp, Slot slot, uint32_t lane, Poison poison)
{
    if (!is_followed(warp, poison)) {
        taint_clear(warp, slot, 1U << lane);
        return;
    }
    mark(warp, slot, 1U << lane);
    warp->taint.bits[slot].lane[lane] = poison.bits;
    warp->taint.origins[slot].lane[lane] = poison.origin;
}

void taint_fill(Warp *warp, Slot slot, LaneMask lanes, Poison poison)
{
    if (!lanes || !is_followed(warp, poison)) {
        taint_clear(warp, slot, lanes);
        return;
    }
    mark(warp, slot, lanes);
    Words bits = words_of(poison.bits), origins = words_of(poison.origin);
    words_blend(&warp->taint.bits[slot], &bits, lanes);
    words_blend(&warp->taint.origins[slot], &origins, lanes);
}

void taint_fill_each(Warp *warp, Slot slot, LaneMask lanes, const Words *origins)
{
    taint_fill(warp, slot, lanes, (Poison){ALL_BITS, ORIGIN_NONE});
    if (taint_lanes(warp, slot) & lanes)
        words_blend(&warp->taint.origins[slot], origins, lanes);
}

void taint_copy(Warp *warp, Slot to, Slot from, LaneMask lanes)
{
    LaneMask poisoned = taint_lanes(warp, from) & lanes;
    taint_clear(warp, to, lanes & ~poisoned);
    if (!poisoned || to == from)
        return;
    mark(warp, to, poisoned);
    words_blend(&warp->taint.bits[to], &warp->taint.bits[from], poisoned);
    words_blend(&warp->taint.origins[to], &warp->taint.origins[from], poisoned);
}

LaneMask taint_doubtful(const Warp *warp, Slot predicate, LaneMask lanes)
{
    lanes &= taint_lanes(warp, predicate);
    return lanes ? lanes & LANES_WHERE(lane, warp->taint.bits[predicate].lane[lane] & 1) : 0;
}

void taint_reset(Warp *warp)
{
    for (Slot slot = 0; warp->taint.slots; slot++)
        taint_clear(warp, slot, ALL_LANES);
}

void taint_release(Warp *warp)
{
    pool_give_back(warp->taint.lanes, slot_count(warp) * sizeof(LaneMask));
    pool_give_back(warp->taint.bits, slot_count(warp) * sizeof(Words));
    pool_give_back(warp->taint.origins, slot_count(warp) * sizeof(Words));
}

// --- Operations

const Op *run_unset(Warp *warp, const Op *op)
{
    taint_fill(warp, op->out[0], warp->active, (Poison){ALL_BITS, ORIGIN_NONE});
    return run_move(warp, op);
}

// Some of the block's stores are skipped, so the bytes that they leave uninitialized are excused.
static void lose_track(Block *block, Roots roots, Exemption excuse)
{
    if (roots & (ROOT_PRIVATE | ROOT_UNKNOWN) && !block->excuse)
        block->excuse = excuse;
    run_lose_writes(block->run, roots, excuse);
}

static void clear_outputs(Warp *warp, const Op *op)
{
    for (int i = 0; i < op->outputs; i++)
        taint_clear(warp, op->out[i], warp->active);
}

// A loop on an uninitialized condition may never end and shows nothing new, so force its exit.
static void leave_loop(Warp *warp, const Op *op, LaneMask lanes)
{
    bool goes_back = op->target <= op;
    if (!(goes_back || op->leaves_loop) || ++warp->misled_turns < MOST_MISLED_TURNS)
        return;
    Words exit = words_of(goes_back == op->mode);
    words_blend(&warp->slots[op->in[0]], &exit, lanes);
    lose_track(warp->block, warp->block->kernel->traits.written | ROOT_PRIVATE, EXEMPT_MISLED);
}

static void judge_branch(Warp *warp, const Op *op)
{
    LaneMask misled = 0;
    FOR_LANES_IN (lane, taint_doubtful(warp, op->in[0], warp->active))
        misled |=
            (LaneMask)taint_report(warp, op, lane, taint_get(warp, op->in[0], lane), USE_BRANCH)
            << lane;
    taint_clear(warp, op->in[0], warp->active);
    if (misled) {
        warp->is_misled = true;
        leave_loop(warp, op, misled);
    }
}

// An access through an uninitialized address is reported, and dropped.
static const Op *step_access(Warp *warp, const Op *op)
{
    LaneMask active = warp->active;
    LaneMask lost =
        (taint_unwritten_lanes(warp, op->in[0]) | taint_unwritten_lanes(warp, op->in[1])) & active;
    wrapped_judge_address(warp, op);
    FOR_LANES_IN (lane, lost) {
        Poison low = taint_get(warp, op->in[0], lane);
        taint_report(warp, op, lane, low.bits ? low : taint_get(warp, op->in[1], lane),
                     USE_ADDRESS);
    }
    if (op->kind == OP_LOAD)
        clear_outputs(warp, op);
    if (!lost)
        return op->run(warp, op);

    if (op->kind != OP_LOAD)
        lose_track(warp->block, op->access.roots, EXEMPT_STRAY_STORE);
    bool converged = warp->converged;
    warp->converged = false;
    warp->active &= ~lost;
    if (warp->active)
        op->run(warp, op);
    warp->active = active;
    warp->converged = converged;
    for (int i = 0; i < op->outputs; i++)
        taint_fill(warp, op->out[i], lost, POISON_EXCUSED);
    return op + 1;
}

// An uninitialized operand explains whatever the result is, unless bits are only moved.
static const Op *step_computation(Warp *warp, const Op *op)
{
    LaneMask unwritten = 0;
    for (int i = 0; i < op->inputs; i++)
        unwritten |= taint_unwritten_lanes(warp, op->in[i]) & warp->active;
    NotFiniteOperands floats;
    WrappedOperands integers;
    bool moves_bits = op->computation->flow <= FLOW_SELECT;
    not_finite_gather(&floats, warp, op, warp->active & ~(moves_bits ? 0 : unwritten));
    wrapped_gather(&integers, warp, op, warp->active & ~unwritten);
    taint_flow(warp, op, unwritten);
    const Op *next = op->run(warp, op);
    if (floats.lanes)
        not_finite_pass_on(&floats, warp, op);
    if (integers.lanes)
        wrapped_pass_on(&integers, warp, op);
    return next;
}

// Whether an operation passes these lanes' poisoned inputs to where a replay cannot track them.
static bool leaves_thread(const Warp *warp, const Op *op, LaneMask poisoned)
{
    if (op->kind != OP_STORE)
        return poisoned && op->kind > OP_UNSET;
    return poisoned & LANES_WHERE(lane, space_of(warp->slots[op->in[1]].lane[lane]) != SPACE_LOCAL);
}

static bool uses_values(const Warp *warp, const Op *op, LaneMask poisoned)
{
    return op->kind == OP_COMPUTE ? op->computation->flow > FLOW_SELECT
                                  : leaves_thread(warp, op, poisoned);
}

const Op *taint_step_with_care(Warp *warp, const Op *op)
{
    const LaneMask *poisoned = warp->taint.lanes;
    LaneMask in = 0, out = 0;
    for (int i = 0; i < op->inputs; i++)
        in |= poisoned[op->in[i]];
    for (int i = 0; i < op->outputs; i++)
        out |= poisoned[op->out[i]];
    if (LIKELY(!((in | out) & warp->active)))
        return op->run(warp, op);

    if (UNLIKELY(warp->groups) && uses_values(warp, op, in & warp->active) &&
        warpgroup_check_use(warp, op))
        return taint_step(warp, op);
    if (warp->block->run->replay && leaves_thread(warp, op, in & warp->active)) {
        audit_use(warp);
        return run_exit(warp, op);
    }
    if (op_accesses_memory(op) && in & warp->active)
        return step_access(warp, op);
    if (op->kind == OP_COMPUTE)
        return step_computation(warp, op);
    if (op->kind == OP_MOVE && op->mode == MOVE_LOADS)
        local_load_poison(warp, op);
    else if (op->kind == OP_MOVE)
        taint_copy(warp, op->out[0], op->in[0], warp->active);
    else if (op->kind == OP_BRANCH)
        judge_branch(warp, op);
    else
        clear_outputs(warp, op);
    return op->run(warp, op);
}
