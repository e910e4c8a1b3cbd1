// Checks a warp's accesses against shadow memory, and applies its flags' releases and acquires.
#include "cpu/async/operation.h"
#include "cpu/check/conflict.h"
#include "cpu/check/wait.h"
#include "cpu/replay/reorder.h"
#include "cpu/replay/replay.h"

// Where only its own block can access shared memory, block scope is as good as device scope there.
static bool is_blocks_own(const Warp *warp, const MemoryWindow *window)
{
    return window_is_shared(window) && !warp->block->kernel->traits.reaches_peers;
}

// An mbarrier is atomic for its whole cluster, whatever scope its ordering has.
static Scope scope_in(const Warp *warp, const MemoryWindow *window, const Op *op)
{
    return is_blocks_own(warp, window) || op->access.is_mbarrier ? SCOPE_DEVICE : op->access.scope;
}

static ClockScope clocks_for(const Warp *warp, const MemoryWindow *window, const Op *op)
{
    return is_blocks_own(warp, window) ? CLOCKS_OF_BLOCK
                                       : clock_scope(warp->block->order.timeline, op->access.scope);
}

// Atomics that meet nothing else cannot race. Narrow ones still tell a flag's word from its bytes.
static bool needs_no_shadow(const MemoryWindow *window, const Op *op)
{
    return window->has_only_atomics && op_is_device_atomic(op) && op->access.size >= sizeof(Word) &&
           shadow_is_empty(&window->shadow);
}

// Whether a volatile store goes to an address that the thread has just read: a read-modify-write.
static bool follows_own_read(Warp *warp, const Op *op, uint32_t lane, uint64_t place)
{
    if (!warp->has_volatile_reads)
        memset(warp->volatile_reads, 0, sizeof warp->volatile_reads);
    warp->has_volatile_reads = true;
    uint64_t *newer = &warp->volatile_reads[0][lane], *older = &warp->volatile_reads[1][lane];
    bool was_read = *newer == place || *older == place;
    if (op->kind == OP_LOAD) {
        *older = *newer;
        *newer = place;
    } else if (was_read) {
        *newer = *older = 0;
    }
    return op->kind == OP_STORE && was_read;
}

// One operation's accesses to a window, while they are checked lane by lane.
typedef struct {
    Warp *warp;
    const Op *op;
    MemoryWindow *window;
    const Signal *last_polled; // lanes that wait on the same flag read the same phase
    const Phase *phase;
    uint64_t phases_seen;
} WarpAccess;

// An mbarrier or a grid barrier: arrivals come in any order, but the result does not depend on it.
static bool is_barrier(const Warp *warp, const Op *op, const MemoryWindow *window)
{
    const Allocation *allocation = window->region.allocation;
    return op->access.is_mbarrier ||
           (allocation && allocation->address == warp->block->run->launch->grid_workspace);
}

static void note_atomic_result(const Warp *warp, const Op *op, const MemoryWindow *window)
{
    CpuRun *run = warp->block->run;
    if (op->kind == OP_ATOMIC && op->access.observes && !run->uses_atomic_results &&
        !is_barrier(warp, op, window))
        run->uses_atomic_results = true;
}

static void read_flag(WarpAccess *whole, uint32_t lane, const Signal *signal, bool is_read_alone)
{
    Warp *warp = whole->warp;
    const Op *op = whole->op;
    if (signal != whole->last_polled)
        whole->phase = op_is_passive_wait(op) && shadow_follows_words(&whole->window->shadow)
                           ? wait_find_phase(warp, op, lane, signal)
                           : NULL;
    whole->last_polled = signal;
    const Phase *phase = is_read_alone ? whole->phase : NULL;
    if (phase)
        wait_serve(warp, op, lane, phase);
    whole->phases_seen = MAX(whole->phases_seen, phase ? phase->number : UINT64_MAX);
    signal_read(&warp->block->order, warp_thread(warp, lane), phase ? phase->signal : signal,
                clocks_for(warp, whole->window, op), op->access.acquires);
    if (signal && !is_barrier(warp, op, whole->window))
        reorder_note_flag(warp->block->run);
}

static void write_flag(const WarpAccess *whole, uint32_t lane, Signal **signal)
{
    Warp *warp = whole->warp;
    const Op *op = whole->op;
    FlagWrite write = {
        .thread = warp_thread(warp, lane),
        .scope = clocks_for(warp, whole->window, op),
        .releases = op->access.releases,
        .replaces = op->kind == OP_STORE && op->access.size >= 4, // narrow flags share a signal
    };
    for (uint32_t word = 0; op->access.is_awaited && 4 * word < op->access.size; word++) {
        const Words *old =
            op->kind == OP_STORE ? &warp->results[word] : &warp->slots[op->out[word]];
        write.old_value |= (uint64_t)old->lane[lane] << 32 * word;
        write.size += 4;
    }
    signal_write(&warp->block->order, signal, &write);
    const Allocation *allocation = whole->window->region.allocation;
    if (allocation && (allocation->host_visible || warp->block->run->launch->has_other_streams))
        signal_add_to(&warp->block->worker->released, *signal);
}

static void judge_lane(WarpAccess *whole, uint32_t lane, Access *access)
{
    Warp *warp = whole->warp;
    const Op *op = whole->op;
    MemoryWindow *window = whole->window;
    BlockOrder *order = &warp->block->order;
    bool is_flag = order->timeline->has_clocks && op->access.strength != STRENGTH_PLAIN &&
                   !op->access.is_mbarrier;
    Signal **signal = is_flag ? shadow_signal(&window->shadow, access->offset) : NULL;
    if (op->access.strength == STRENGTH_VOLATILE)
        access->updates =
            follows_own_read(warp, op, lane, (uintptr_t)window->data + access->offset);

    Race race =
        needs_no_shadow(window, op) ? (Race){0} : shadow_access(&window->shadow, order, access);
    if (UNLIKELY(race.conflict))
        conflict_report(warp, op, window, access, race);
    if (race.handed_over)
        reorder_note_pair(warp->block->run, stamp_instruction(race.handed_over), op);
    // By changing what other threads poll, this store may have kept them from a racing access.
    if (op->access.is_awaited && op->access.strength == STRENGTH_VOLATILE) {
        reorder_note_flag(warp->block->run);
        reorder_note_pair(warp->block->run, op->number, op);
    }
    // A flag orders what follows its read, but not the read itself, which might have come sooner.
    if (signal && op->kind != OP_STORE &&
        (op->access.observes || op->kind == OP_LOAD || op->access.acquires))
        read_flag(whole, lane, *signal, access->unchanged);
    if (signal && stamp_writes(access->stamp))
        write_flag(whole, lane, signal);
}

static void judge_operation(Warp *warp, const Op *op, MemoryWindow *window,
                            const LaneOffsets *where, LaneMask lanes, Effect effect)
{
    const AsyncOperation *operation = warp->operation;
    if (operation->is_repeated)
        return;
    Access access = {
        .stamp = async_stamp(operation, op),
        .size = op->access.size,
        .unchanged = !effect.altered,
        .is_async = true,
        .issuer = warp_thread(warp, operation->lane),
        .proxy = !operation->has_proxy      ? KNOWN_FULLY
                 : window_is_shared(window) ? KNOWN_TO_ASYNC_SHARED
                                            : KNOWN_TO_ASYNC_GLOBAL,
    };
    Race races[WARP_SIZE];
    FOR_LANES_IN (lane, shadow_access_pieces(&window->shadow, &warp->block->order, access,
                                             where->offsets.lane, lanes, races)) {
        access.offset = where->offsets.lane[lane];
        conflict_report(warp, op, window, &access, races[lane]);
    }
}

// Of the lanes that test one mbarrier, at least one of any two did not initialize it.
static LaneMask lanes_worth_judging(const LaneOffsets *where, LaneMask lanes)
{
    Word offset = where->offsets.lane[first_lane(lanes)];
    LaneMask alike = lanes & LANES_WHERE(lane, where->offsets.lane[lane] == offset);
    return (lanes & ~alike) | 1U << first_lane(alike) |
           1U << (WARP_SIZE - 1 - __builtin_clz(alike));
}

void window_judge(Warp *warp, const Op *op, MemoryWindow *window, const LaneOffsets *where,
                  Effect effect)
{
    CpuRun *run = warp->block->run;
    const BlockOrder *order = &warp->block->order;
    const WarpOrder *times = &order->warps[warp->index];
    Strength strength = op->access.strength;
    Atomicity atomicity = atomicity_of(strength, scope_in(warp, window, op));
    LaneMask lanes = where->lanes;
    if (UNLIKELY(run->launch->is_unchecked))
        lanes = run->replay ? replay_lanes_judged(warp, op, window, where) : 0;
    if (!lanes)
        return;
    if (UNLIKELY(op->access.is_async)) {
        judge_operation(warp, op, window, where, lanes, effect);
        return;
    }
    note_atomic_result(warp, op, window);
    if (!order->timeline->has_clocks && needs_no_shadow(window, op))
        return;
    if (op->access.is_mbarrier && op->kind == OP_LOAD)
        lanes = lanes_worth_judging(where, lanes);
    bool is_blind_atomic = atomicity < ATOMIC_IN_BLOCK && op->kind == OP_ATOMIC &&
                           !op->access.observes && effect.wrote == lanes &&
                           !order->timeline->has_clocks;
    Stamp stamp =
        stamp_new(times->now, op->number, atomicity, op->kind != OP_LOAD, warp_thread(warp, 0));
    if (strength == STRENGTH_PLAIN && where->stride)
        lanes = shadow_access_sweep(
            &window->shadow, order,
            &(Sweep){stamp, where->line, (uint16_t)where->stride, op->access.size, lanes});
    // After a grid barrier, a line's cells are mostly other blocks', which the quick way cannot
    // settle.
    bool is_handed_over = strength == STRENGTH_PLAIN && where->is_line && order->common.acquired &&
                          lanes & (lanes - 1);
    if (is_handed_over)
        lanes = shadow_access_ordered(&window->shadow, order, stamp, op->access.size,
                                      where->offsets.lane, lanes, run->reads_flags);
    if (lanes && (strength == STRENGTH_PLAIN || is_blind_atomic))
        lanes = shadow_access_warp(&window->shadow, order, stamp, op->access.size,
                                   where->offsets.lane, lanes);
    if (lanes & (lanes - 1) && strength == STRENGTH_PLAIN && !is_handed_over)
        lanes = shadow_access_ordered(&window->shadow, order, stamp, op->access.size,
                                      where->offsets.lane, lanes, run->reads_flags);
    if (!lanes)
        return;

    WarpAccess whole = {warp, op, window,
                        .phases_seen =
                            op->kind == OP_LOAD || op->access.only_reads ? 0 : UINT64_MAX};
    FOR_LANES_IN (lane, lanes) {
        Access access = {
            .stamp = stamp_new(times->now, op->number, atomicity, effect.wrote >> lane & 1,
                               warp_thread(warp, lane)),
            .offset = where->offsets.lane[lane],
            .size = op->access.size,
            .unchanged = !(effect.altered >> lane & 1),
            .observes = op->access.observes && !op->access.is_mbarrier,
        };
        judge_lane(&whole, lane, &access);
    }
    if (order->timeline->has_clocks && strength != STRENGTH_PLAIN)
        warp->phases_seen =
            MAX(warp->phases_seen, MIN(whole.phases_seen, order->timeline->phases_ended));
}

void windows_judge(Warp *warp, const Op *op, MemoryWindow *const windows[WARP_SIZE],
                   const LaneOffsets *where, Effect effect)
{
    const BlockOrder *order = &warp->block->order;
    LaneMask lanes = warp->block->run->launch->is_unchecked ? 0 : where->lanes;
    if (!lanes)
        return;
    if (op->access.strength == STRENGTH_PLAIN) {
        Shadow *shadows[WARP_SIZE];
        FOR_LANES_IN (lane, lanes)
            shadows[lane] = &windows[lane]->shadow;
        Stamp stamp = stamp_new(order->warps[warp->index].now, op->number, STRENGTH_PLAIN,
                                op->kind != OP_LOAD, warp_thread(warp, 0));
        lanes = shadows_access(shadows, order, stamp, op->access.size, where->offsets.lane, lanes);
    }
    note_atomic_result(warp, op, windows[first_lane(where->lanes)]);
    LaneOffsets one = *where;
    FOR_LANES_IN (lane, lanes) {
        one.lanes = 1U << lane;
        if (!needs_no_shadow(windows[lane], op))
            window_judge(warp, op, windows[lane], &one,
                         (Effect){effect.wrote & one.lanes, effect.altered & one.lanes});
    }
}
