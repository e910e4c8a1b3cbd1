// Shows a warp's accesses to the shadow, and passes on what its flags carry.
#include "cpu/conflict.h"

// Within shared memory there is nobody outside the block to be atomic for.
static Strength strength_in(const Stretch *stretch, const Op *op)
{
    bool is_narrow = op->access.strength == STRENGTH_BLOCK_ATOMIC;
    return is_narrow && stretch->shadow.is_shared ? STRENGTH_ATOMIC : op->access.strength;
}

static Scope scope_in(const Stretch *stretch, const Op *op)
{
    bool is_narrow = op->access.strength == STRENGTH_BLOCK_ATOMIC || stretch->shadow.is_shared;
    return is_narrow ? SCOPE_BLOCK : SCOPE_DEVICE;
}

// Whether a volatile write goes to what the thread has just read: the two make an update.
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

static void judge_lane(Warp *warp, const Op *op, Stretch *stretch, uint32_t lane, Access *access)
{
    BlockOrder *order = &warp->block->order;
    uint32_t thread = warp_thread(warp, lane);
    bool is_flag = order->timeline->has_clocks && op->access.strength != STRENGTH_PLAIN;
    Signal **signal = is_flag ? shadow_signal(&stretch->shadow, access->offset) : NULL;
    if (op->access.strength == STRENGTH_VOLATILE)
        access->updates =
            follows_own_read(warp, op, lane, (uintptr_t)stretch->data + access->offset);

    Race race = shadow_access(&stretch->shadow, order, access);
    if (UNLIKELY(race.conflict))
        conflict_report(warp, op, stretch, access, race);
    // A flag orders what follows its read, but not the read itself, which might have come sooner.
    if (signal && op->kind == OP_STORE && access->size >= 4) // narrower flags share their word's
        order_replace_flag(order, thread, signal);
    else if (signal && op->kind != OP_STORE &&
             (op->access.observes || op->kind == OP_LOAD || op->access.acquires))
        order_read_flag(order, thread, *signal, scope_in(stretch, op), op->access.acquires);
    if (signal && stamp_writes(access->stamp))
        order_write_flag(order, thread, signal, scope_in(stretch, op), op->access.releases);
}

void stretch_judge(Warp *warp, const Op *op, Stretch *stretch, const Reach *reach, Effect effect)
{
    const BlockOrder *order = &warp->block->order;
    const WarpOrder *times = &order->warps[warp->index];
    Strength strength = strength_in(stretch, op);
    LaneMask lanes = reach->lanes;
    if (UNLIKELY(warp->block->run->launch->is_unchecked))
        return;
    bool is_blind_atomic = strength == STRENGTH_ATOMIC && op->kind == OP_ATOMIC &&
                           !op->access.observes && effect.wrote == lanes;
    Stamp stamp = stamp_new(times->now, op->access.number, strength, op->kind != OP_LOAD,
                            warp_thread(warp, 0));
    if (strength == STRENGTH_PLAIN && reach->is_line)
        lanes =
            shadow_access_line(&stretch->shadow, order, stamp, op->access.size, reach->line, lanes);
    if (lanes && (strength == STRENGTH_PLAIN || is_blind_atomic))
        lanes = shadow_access_warp(&stretch->shadow, order, stamp, op->access.size,
                                   reach->offsets.lane, lanes);
    FOR_LANES_IN (lane, lanes) {
        Access access = {
            .stamp = stamp_new(times->now, op->access.number, strength, effect.wrote >> lane & 1,
                               warp_thread(warp, lane)),
            .offset = reach->offsets.lane[lane],
            .size = op->access.size,
            .unchanged = !(effect.altered >> lane & 1),
            .observes = op->access.observes,
        };
        judge_lane(warp, op, stretch, lane, &access);
    }
}
