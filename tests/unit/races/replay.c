// Follows cpu/check/race_check.c and cpu/exec/barrier.c, and sets the timeline's flags like
// cpu/lower/decode.c.
#include "races/replay.h"

#include "model/race/shadow.h"

// The place of one block on the device, which the next one takes over.
typedef struct {
    BlockOrder order;
    Shadow shared;
    ThreadClocks rendezvous;
} Seat;

static void note_synchronisation(Timeline *timeline, const Trace *trace)
{
    bool has_narrow_scopes = false;
    for (const Step *step = trace->steps; step < trace->steps + trace->length; step++) {
        has_narrow_scopes |= (step->is_atomic || step->acquires || step->releases) &&
                             step->scope != CLOCKS_OF_DEVICE;
        timeline->has_clocks |= step->acquires || step->releases || step->kind == STEP_ARRIVE;
        timeline->has_block_atomics |= step->is_atomic && step->scope == CLOCKS_OF_BLOCK;
        timeline->has_partial_order |= step->kind == STEP_SYNC_WARP && step->lanes != ALL_LANES;
    }
    timeline->has_partial_order |= timeline->has_clocks;
    timeline->is_device_wide = !has_narrow_scopes;
}

static Atomicity atomicity_in(const Step *step)
{
    if (!step->is_atomic)
        return STRENGTH_PLAIN;
    return step->scope == CLOCKS_OF_BLOCK && !step->is_shared ? ATOMIC_IN_BLOCK : STRENGTH_ATOMIC;
}

static bool judge_lane(Shadow *shadow, BlockOrder *order, const Step *step, const Access *access)
{
    uint32_t thread = stamp_thread(access->stamp);
    ClockScope scope = step->is_shared ? CLOCKS_OF_BLOCK : step->scope;
    bool is_flag = order->timeline->has_clocks && step->is_atomic;
    Signal **signal = is_flag ? shadow_signal(shadow, access->offset) : NULL;

    Race race = shadow_access(shadow, order, access);
    if (signal && step->kind != STEP_STORE &&
        (step->uses_value || step->kind == STEP_LOAD || step->acquires))
        signal_read(order, thread, *signal, scope, step->acquires);
    if (signal && step->kind != STEP_LOAD)
        signal_write(order, signal,
                     &(FlagWrite){thread, scope, step->releases, step->kind == STEP_STORE,
                                  .size = step->size});
    return race.conflict != CONFLICT_NONE;
}

static Stamp stamp_of(const BlockOrder *order, const Step *step, uint32_t number, uint32_t lane)
{
    return stamp_new(order->warps[step->warp].now, number, atomicity_in(step),
                     step->kind != STEP_LOAD, step->warp * WARP_SIZE + lane);
}

static bool judge_warp(Shadow *shadow, BlockOrder *order, const Step *step, uint32_t number)
{
    uint32_t offsets[WARP_SIZE];
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
        offsets[lane] = step_offset(step, lane);
    LaneMask lanes = step->lanes;
    bool is_blind_atomic =
        atomicity_in(step) == STRENGTH_ATOMIC && step->kind == STEP_UPDATE && !step->uses_value;
    Stamp stamp = stamp_of(order, step, number, 0);
    if (!step->is_atomic && step->stride >= step->size)
        lanes = shadow_access_sweep(
            shadow, order, &(Sweep){stamp, (int32_t)step->offset, step->stride, step->size, lanes});
    if (lanes && !step->is_atomic && order->common.acquired)
        lanes = shadow_access_ordered(shadow, order, stamp, step->size, offsets, lanes, number % 2);
    if (lanes && (!step->is_atomic || is_blind_atomic))
        lanes = shadow_access_warp(shadow, order, stamp, step->size, offsets, lanes);
    if (lanes && !step->is_atomic)
        lanes = shadow_access_ordered(shadow, order, stamp, step->size, offsets, lanes, number % 2);
    bool races = false;
    FOR_LANES_IN (lane, lanes) {
        Access access = {.stamp = stamp_of(order, step, number, lane),
                         .offset = offsets[lane],
                         .size = step->size,
                         .observes = step->uses_value};
        races |= judge_lane(shadow, order, step, &access);
    }
    return races;
}

static void open_barrier(Seat *seat, uint32_t waiting_warps)
{
    if (waiting_warps == (1U << seat->order.warp_count) - 1) {
        order_barrier(&seat->order);
    } else {
        FOR_LANES_IN (warp, waiting_warps)
            order_depart(&seat->order, warp, ALL_LANES, &seat->rendezvous);
    }
    thread_clocks_clear(&seat->rendezvous);
}

static bool take(Seat *seat, Shadow *global, const Step *step, uint32_t number)
{
    BlockOrder *order = &seat->order;
    switch (step->kind) {
    case STEP_LOAD:
    case STEP_STORE:
    case STEP_UPDATE:
        return judge_warp(step->is_shared ? &seat->shared : global, order, step, number);
    case STEP_FENCE:
        if (step->acquires)
            order_fence_acquire(order, step->warp, step->lanes, step->scope);
        if (step->releases)
            order_fence_release(order, step->warp, step->lanes, step->scope);
        break;
    case STEP_SYNC_WARP:
        order_sync_warp(order, step->warp, step->lanes);
        break;
    case STEP_BARRIER:
        order_barrier(order);
        break;
    case STEP_ARRIVE:
        order_arrive(order, step->warp, ALL_LANES, &seat->rendezvous);
        break;
    case STEP_OPEN:
        open_barrier(seat, step->waiting_warps);
        break;
    case STEP_START:
        thread_clocks_clear(&seat->rendezvous);
        order_start_block(order, step->block);
        break;
    }
    return false;
}

uint32_t replay_first_race(const Trace *trace)
{
    Timeline timeline = {0};
    timeline_init(&timeline);
    note_synchronisation(&timeline, trace);
    Shadow global;
    shadow_init(&global, TRACE_BYTES, false);
    Seat seats[TRACE_RESIDENT] = {0};
    for (Seat *seat = seats; seat < seats + TRACE_RESIDENT; seat++) {
        order_init(&seat->order, &timeline, trace->warp_count);
        shadow_init(&seat->shared, TRACE_BYTES, true);
    }

    // It goes on after a race, as the engine does, for the sanitizers' sake.
    uint32_t first = trace->length;
    for (uint32_t i = 0; i < trace->length; i++)
        if (take(&seats[trace->steps[i].block % TRACE_RESIDENT], &global, &trace->steps[i], i))
            first = MIN(first, i);

    for (Seat *seat = seats; seat < seats + TRACE_RESIDENT; seat++) {
        thread_clocks_clear(&seat->rendezvous);
        shadow_release(&seat->shared);
        order_release(&seat->order);
    }
    shadow_release(&global);
    timeline_release(&timeline);
    return first;
}
