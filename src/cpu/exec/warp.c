// Schedules the lanes of one warp, and executes its control flow.
#include "cpu/exec/warp.h"

#include "cpu/async/operation.h"
#include "cpu/check/taint.h"
#include "cpu/exec/block.h"
#include "cpu/isa/collective.h"
#include "cpu/memory/async_copy.h"
#include "model/pool.h"

enum {
    POLL_COST = TURN_BUDGET / 8,
    TURNS_BEFORE_NAP = 16,
    TURNS_IN_ENDLESS_LOOP = 16, // enough for the bugs inside it to show
};

static void groups_add(Groups *groups, LaneMask lanes, const Op *op)
{
    for (uint32_t i = 0; i < groups->count; i++)
        if (groups->at[i].op == op) {
            groups->at[i].lanes |= lanes;
            return;
        }
    groups->at[groups->count++] = (Group){.op = op, .lanes = lanes};
}

static void deactivate(Warp *warp, LaneMask lanes)
{
    warp->active &= ~lanes;
    warp->converged = warp->active == warp->live;
    if (!warp->active)
        warp->stop = NULL;
}

void warp_resume_at(Warp *warp, LaneMask lanes, const Op *op)
{
    groups_add(&warp->runnable, lanes, op);
    warp->stop = MIN(warp->stop, op);
    deactivate(warp, lanes);
}

void warp_wait_at(Warp *warp, LaneMask lanes, const Op *op, uint32_t key)
{
    warp->waiting.at[warp->waiting.count++] = (Group){op, lanes, key};
    deactivate(warp, lanes);
}

void warp_wake(Warp *warp, uint32_t waiting_group)
{
    Group *group = &warp->waiting.at[waiting_group];
    warp_resume_at(warp, group->lanes, group->op + 1);
    *group = warp->waiting.at[--warp->waiting.count];
}

void warp_end_lanes(Warp *warp, LaneMask lanes)
{
    warp->live &= ~lanes;
    deactivate(warp, lanes);
}

void warp_give_way(Warp *warp)
{
    warp->yielded = warp->block->has_given_way = true;
    warp->stop = NULL;
}

void warp_hold_back(Warp *warp, LaneMask lanes, const Op *op)
{
    if (!lanes)
        return;
    groups_add(&warp->yielded_lanes, lanes, op);
    deactivate(warp, lanes);
    warp->block->has_given_way = true;
}

void warp_start(Warp *warp, const Op *entry)
{
    warp->live = warp->present;
    warp->runnable.at[0] = (Group){.op = entry, .lanes = warp->live};
    warp->runnable.count = 1;
    warp->yielded_lanes.count = warp->waiting.count = 0;
    warp->has_arrived = warp->has_volatile_reads = warp->is_misled = false;
    warp->turns_apart = warp->endless_turns = warp->misled_turns = warp->bad_accesses = 0;
    warp->phases_seen = warp->flag_readers = warp->judged = 0;
    if (warp->async_copies)
        async_copy_forget(warp);
    if (warp->groups)
        async_groups_forget(warp);
    warp->awaited = NULL;
    warp->at_cluster_barrier = 0;
    warp->earliness = warp->block->run->launch->may_start_early ? TIMING_EARLY : 0;
    if (warp->deepest) {
        memset(warp->depth, 0, sizeof warp->depth);
        memset(warp->stack_bytes, 0, sizeof warp->stack_bytes);
    }
    if (warp->taint.slots)
        taint_reset(warp);
}

// Activates the group at the lowest operation, to run until it reaches the next lowest group.
static const Op *activate_lowest(Warp *warp)
{
    Groups *groups = &warp->runnable;
    Group *lowest = groups->at;
    const Op *stop = (const Op *)UINTPTR_MAX;
    for (Group *group = groups->at + 1; group < groups->at + groups->count; group++) {
        stop = MIN(stop, MAX(lowest->op, group->op));
        lowest = group->op < lowest->op ? group : lowest;
    }
    const Op *op = lowest->op;
    warp->stop = stop;
    warp->active = lowest->lanes;
    warp->converged = warp->active == warp->live;
    *lowest = groups->at[--groups->count];
    return op;
}

static const Op *execute(Warp *warp, const Op *op)
{
    // The first poisoned slot clears `stop`, so that the lanes come back here and use taint_step().
    while (op < warp->stop && warp->taint.slots)
        op = taint_step(warp, op);
    while (op < warp->stop)
        op = op->run(warp, op);
    return op;
}

void warp_drive(Warp *warp, const Op *access, LaneMask lanes)
{
    if (!lanes)
        return;
    LaneMask active = warp->active;
    bool converged = warp->converged;
    warp->converged &= lanes == active;
    warp->active = lanes;
    for (uint32_t i = 0; i < 2; i++)
        taint_clear(warp, access->in[i], lanes);
    if (warp->taint.slots)
        taint_step(warp, access);
    else
        access->run(warp, access);
    warp->active = active;
    warp->converged = converged;
}

void warp_run(Warp *warp)
{
    warp->yielded = warp->polled = false;
    while (!warp->yielded &&
           (warp->runnable.count || (warp->waiting.count && collectives_settle(warp)))) {
        const Op *op = execute(warp, activate_lowest(warp));
        if (warp->active)
            groups_add(&warp->runnable, warp->active, op);
        warp->active = 0;
    }
    // Yielded lanes wake only once no other lane can run.
    if (warp->runnable.count || !warp->yielded_lanes.count)
        return;
    warp->runnable.count = warp->yielded_lanes.count;
    memcpy(warp->runnable.at, warp->yielded_lanes.at, warp->yielded_lanes.count * sizeof(Group));
    warp->yielded_lanes.count = 0;
    warp->yielded = true;
}

// --- Operations

const Op *run_move(Warp *warp, const Op *op)
{
    warp_set(warp, op->out[0], &warp->slots[op->in[0]]);
    return op + 1;
}

const Op *run_active_mask(Warp *warp, const Op *op)
{
    Words mask = words_of(warp->active);
    warp_set(warp, op->out[0], &mask);
    return op + 1;
}

const Op *run_give_way(Warp *warp, const Op *op)
{
    if (warp->converged)
        warp_give_way(warp);
    return op + 1;
}

const Op *run_exit(Warp *warp, const Op *op)
{
    warp_end_lanes(warp, warp->active);
    return op;
}

const Op *run_jump(UNUSED Warp *warp, const Op *op)
{
    return op->target;
}

const Op *run_branch(Warp *warp, const Op *op)
{
    LaneMask taking = lanes_taking(warp, op);
    if (taking == warp->active)
        return op->target;
    if (taking && op->target->run == run_exit) // so that the remaining lanes need no mask
        warp_end_lanes(warp, taking);
    else if (taking)
        warp_resume_at(warp, taking, op->target);
    return op + 1;
}

static void nap(Warp *warp, const Op *op)
{
    groups_add(&warp->yielded_lanes, warp->active, op);
    deactivate(warp, warp->active);
    warp->budget = TURN_BUDGET;
    warp->turns_apart = 0;
}

// Lanes in a computing loop keep their priority, so that the warp stays converged. Lanes that may
// be waiting for others in their own warp nap, to let those run.
static void end_turn(Warp *warp, const Op *loop)
{
    warp->polled = loop->loop == LOOP_POLLING;
    if (loop->loop == LOOP_ENDLESS && ++warp->endless_turns > TURNS_IN_ENDLESS_LOOP) {
        warp_wait_at(warp, warp->active, loop, 0);
    } else if (warp->polled || warp->turns_apart == TURNS_BEFORE_NAP) {
        nap(warp, loop->target);
    } else {
        warp->turns_apart = warp->converged ? 0 : warp->turns_apart + 1;
        while (warp->yielded_lanes.count) {
            Group *group = &warp->yielded_lanes.at[--warp->yielded_lanes.count];
            groups_add(&warp->runnable, group->lanes, group->op);
        }
        warp->yielded = true;
        warp->stop = NULL;
    }
}

const Op *run_loop(Warp *warp, const Op *op)
{
    LaneMask taking = op->inputs ? lanes_taking(warp, op) : warp->active;
    if (!taking)
        return op + 1;
    if (taking != warp->active)
        warp_resume_at(warp, warp->active & ~taking, op + 1);

    if (UNLIKELY(op->loop == LOOP_POLLING)) {
        if (warp->changes_seen == warp->block->changes)
            warp->budget -= POLL_COST;
        warp->changes_seen = warp->block->changes;
    }
    if (UNLIKELY(--warp->budget <= 0))
        end_turn(warp, op);
    return op->target;
}

// --- Evaluating one operation on trial values

enum { SCRATCH_BYTES = sizeof(Warp) + (MAX_INPUTS + MAX_OUTPUTS) * sizeof(Words) };

Warp *warp_new_scratch(void)
{
    Warp *scratch = pool_take(SCRATCH_BYTES);
    scratch->active = scratch->live = ALL_LANES;
    scratch->converged = true;
    return scratch;
}

void warp_free_scratch(Warp *scratch)
{
    pool_give_back(scratch, SCRATCH_BYTES);
}

void warp_evaluate(Warp *scratch, const Op *op)
{
    Op trial = *op;
    for (Slot i = 0; i < MAX_INPUTS; i++)
        trial.in[i] = i;
    for (Slot i = 0; i < MAX_OUTPUTS; i++)
        trial.out[i] = MAX_INPUTS + i;
    trial.run(scratch, &trial);
}
