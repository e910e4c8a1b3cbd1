// Checks a warp's accesses against shadow memory, and applies its flags' releases and acquires.
#include "cpu/check/conflict.h"
#include "cpu/check/wait.h"
#include "cpu/isa/mbarrier.h"
#include "cpu/replay/reorder.h"
#include "cpu/replay/replay.h"

// Only its own block can access shared memory, so block scope is as good as device scope there.
static Scope scope_in(const MemoryWindow *window, const Op *op)
{
    return window->shadow.is_shared ? SCOPE_DEVICE : op->access.scope;
}

static ClockScope clocks_for(const MemoryWindow *window, const Op *op)
{
    return window->shadow.is_shared ? CLOCKS_OF_BLOCK : clock_scope(op->access.scope);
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
static bool is_barrier(const WarpAccess *whole)
{
    const Allocation *allocation = whole->window->region.allocation;
    return whole->op->access.is_mbarrier ||
           (allocation && allocation->address == whole->warp->block->run->launch->grid_workspace);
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
                clocks_for(whole->window, op), op->access.acquires);
    if (signal && !is_barrier(whole))
        reorder_note_flag(warp->block->run);
}

static void write_flag(const WarpAccess *whole, uint32_t lane, Signal **signal)
{
    Warp *warp = whole->warp;
    const Op *op = whole->op;
    FlagWrite write = {
        .thread = warp_thread(warp, lane),
        .scope = clocks_for(whole->window, op),
        .releases = op->access.releases,
        .replaces = op->kind == OP_STORE && op->access.size >= 4, // narrow flags share a signal
    };
    for (uint32_t word = 0; op->access.is_awaited && 4 * word < op->access.size; word++) {
        const Words *old =
            op->kind == OP_STORE ? &warp->results[word] : &warp->slots[op->out[word]];
        write.old_value |= (uint64_t)old->lane[lane] << 32 * word;
        write.size += 4;
    }
    write.begins_phase = op->access.is_mbarrier && mbarrier_has_no_arrivals(write.old_value);
    signal_write(&warp->block->order, signal, write);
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
    bool is_flag = order->timeline->has_clocks && op->access.strength != STRENGTH_PLAIN;
    Signal **signal = is_flag ? shadow_signal(&window->shadow, access->offset) : NULL;
    if (op->access.strength == STRENGTH_VOLATILE)
        access->updates =
            follows_own_read(warp, op, lane, (uintptr_t)window->data + access->offset);

    Race race = shadow_access(&window->shadow, order, access);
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

void window_judge(Warp *warp, const Op *op, MemoryWindow *window, const LaneOffsets *where,
                  Effect effect)
{
    CpuRun *run = warp->block->run;
    const BlockOrder *order = &warp->block->order;
    const WarpOrder *times = &order->warps[warp->index];
    Strength strength = op->access.strength;
    Atomicity atomicity = atomicity_of(strength, scope_in(window, op));
    LaneMask lanes = where->lanes;
    if (UNLIKELY(run->launch->is_unchecked))
        lanes = run->replay ? replay_lanes_judged(warp, op, window, where) : 0;
    if (!lanes)
        return;
    bool is_blind_atomic = atomicity != ATOMIC_IN_BLOCK && op->kind == OP_ATOMIC &&
                           !op->access.observes && effect.wrote == lanes &&
                           !order->timeline->has_clocks;
    Stamp stamp =
        stamp_new(times->now, op->number, atomicity, op->kind != OP_LOAD, warp_thread(warp, 0));
    if (strength == STRENGTH_PLAIN && where->is_line)
        lanes =
            shadow_access_line(&window->shadow, order, stamp, op->access.size, where->line, lanes);
    if (lanes && (strength == STRENGTH_PLAIN || is_blind_atomic))
        lanes = shadow_access_warp(&window->shadow, order, stamp, op->access.size,
                                   where->offsets.lane, lanes);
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
            .observes = op->access.observes,
        };
        judge_lane(&whole, lane, &access);
    }
    if (order->timeline->has_clocks && strength != STRENGTH_PLAIN)
        warp->phases_seen =
            MAX(warp->phases_seen, MIN(whole.phases_seen, order->timeline->phases_ended));
    if (op->kind == OP_ATOMIC && op->access.observes && !run->uses_atomic_results &&
        !is_barrier(&whole))
        run->uses_atomic_results = true;
}
