// Two accesses race if they conflict (rule.h) and nothing orders them (order.h). The rest of this
// file decides which earlier accesses can be forgotten without changing a later verdict.
#include "model/race/race.h"

#include "model/race/access_set.h"

typedef struct {
    const BlockOrder *order;
    Time stale;
    const Access *access;
    Stamp stamp;
    Race worst;
    bool observed; // an observer ordered before this access has seen the remaining strong writes
} Trial;

static Order order_for(const Trial *trial, Stamp earlier)
{
    if (!earlier || stamp_time(earlier) < trial->stale)
        return ORDER_FOR_BLOCK;
    return order_of(trial->order, stamp_thread(trial->stamp), earlier);
}

static bool is_past(const Trial *trial, Stamp earlier)
{
    return !earlier || stamp_time(earlier) < trial->stale ||
           order_is_past(trial->order, stamp_thread(trial->stamp), earlier);
}

static bool is_plain(Stamp stamp)
{
    return stamp_atomicity(stamp) == STRENGTH_PLAIN;
}

// How far apart two threads are: 0 in one warp, 1 in one block, 2 in different blocks.
static int distance(const BlockOrder *order, Stamp a, Stamp b)
{
    if (order_block_of(order, a) != order_block_of(order, b))
        return 2;
    return stamp_thread(a) / WARP_SIZE != stamp_thread(b) / WARP_SIZE;
}

// --- Checking

static Conflict conflict_if_unordered(const Trial *trial, Stamp earlier)
{
    bool same_block = order_block_of(trial->order, earlier) == trial->order->block;
    return conflict_between(stamp_atomicity(earlier), stamp_atomicity(trial->stamp), same_block);
}

static Conflict conflict_with(const Trial *trial, Stamp earlier, Order order)
{
    Conflict conflict =
        order >= ORDER_FOR_THREAD ? CONFLICT_NONE : conflict_if_unordered(trial, earlier);
    if (conflict == CONFLICT_NONE)
        return conflict;
    bool both_write = stamp_writes(earlier) && stamp_writes(trial->stamp);
    if (order == ORDER_UNFENCED)
        return conflict == CONFLICT_PEEK && !both_write ? CONFLICT_NONE : CONFLICT_UNFENCED;
    if (!both_write)
        return conflict;
    return conflict_of_writes(conflict, stamp_atomicity(earlier), stamp_atomicity(trial->stamp),
                              trial->access->updates, trial->access->unchanged);
}

static bool is_handed_over(const Trial *trial, Stamp earlier, Order order)
{
    return trial->order->timeline->has_clocks && order != ORDER_NONE && earlier &&
           stamp_time(earlier) >= trial->stale &&
           order_by_barriers(trial->order, stamp_thread(trial->stamp), earlier) == ORDER_NONE &&
           conflict_if_unordered(trial, earlier);
}

// Of two equally severe conflicts, keeps the one whose threads are furthest apart.
static Conflict judge(Trial *trial, Stamp earlier, Order order)
{
    Race *worst = &trial->worst;
    Conflict conflict = conflict_with(trial, earlier, order);
    if (conflict > worst->conflict || (conflict && conflict == worst->conflict &&
                                       distance(trial->order, earlier, trial->stamp) >
                                           distance(trial->order, worst->earlier, trial->stamp))) {
        worst->conflict = conflict;
        worst->earlier = earlier;
    }
    if (!worst->handed_over && is_handed_over(trial, earlier, order))
        worst->handed_over = earlier;
    return conflict;
}

// Newest first, up to the first conflict. Returns the weakest order among the accesses checked.
static Order judge_all(Trial *trial, const Stamp *stamps, Side side)
{
    Order weakest = ORDER_FOR_BLOCK;
    for (ptrdiff_t i = arrlen(stamps) - 1; i >= 0; i--) {
        Order order = order_for(trial, stamps[i]);
        bool is_observer = side == SIDE_WRITES && !stamp_writes(stamps[i]);
        if (is_observer && order < ORDER_FOR_THREAD)
            continue;
        weakest = MIN(weakest, order);
        trial->observed |= is_observer;
        if (is_observer || judge(trial, stamps[i], order) > CONFLICT_VOLATILE)
            break;
    }
    return weakest;
}

static bool could_conflict(uint32_t atomicities, Atomicity atomicity)
{
    for (Atomicity other = STRENGTH_VOLATILE; other < ATOMICITY_COUNT; other++)
        if (atomicities >> other & 1 && conflict_between(other, atomicity, false))
            return true;
    return false;
}

// True if every access in the set is known to happen before the new access.
static bool judge_access_set(Trial *trial, AccessSet *access_set, Side side)
{
    // Thousands of threads may each read what thousands added to, so cache the result per block.
    Time *memo = &access_set->known_at[trial->order->block % ACCESS_SET_MEMOS];
    if (*memo == trial->order->barrier)
        return true;
    Order weakest = judge_all(trial, access_set->plain, side);
    if (access_set->strong &&
        !could_conflict(access_set->atomicities, stamp_atomicity(trial->stamp)))
        return false;
    Order strong = judge_all(trial, access_set->strong, side);
    if (MIN(weakest, strong) == ORDER_FOR_BLOCK)
        *memo = trial->order->barrier;
    return MIN(weakest, strong) >= ORDER_FOR_THREAD;
}

static void judge_side(Trial *trial, Witnesses *witnesses, Side side)
{
    AccessSet *access_set = stamp_access_set(witnesses->second);
    bool has_scopes = trial->order->timeline->has_block_atomics;
    if (!access_set) {
        judge(trial, witnesses->first, order_for(trial, witnesses->first));
        judge(trial, witnesses->second, order_for(trial, witnesses->second));
    } else if (judge_access_set(trial, access_set, side) && stamp_writes(trial->stamp) &&
               (is_plain(trial->stamp) || (trial->observed && !has_scopes))) {
        // Whatever races with an access in the set also races with this write.
        if (!is_plain(trial->stamp) && access_set->plain) {
            arrfree(access_set->strong);
            return;
        }
        access_set_free(access_set);
        witnesses->second = 0;
    }
}

// --- Recording

static AccessSet *gather(const Trial *trial, Witnesses *witnesses)
{
    AccessSet *access_set = stamp_access_set(witnesses->second);
    if (access_set)
        return access_set;
    access_set = NEW(AccessSet);
    if (witnesses->second)
        access_set_add(access_set, trial->order, trial->stale, witnesses->second);
    if (witnesses->first)
        access_set_add(access_set, trial->order, trial->stale, witnesses->first);
    *witnesses = (Witnesses){0, access_set_stamp(access_set)};
    return access_set;
}

// Whether whatever races with the earlier access would also race with the new one.
static bool stands_for(const Trial *trial, Stamp earlier)
{
    if (!earlier || stamp_time(earlier) < trial->stale)
        return true;
    bool is_alike = stamp_atomicity(earlier) == stamp_atomicity(trial->stamp);
    if (is_alike && trial->access->observes && stamp_writes(trial->stamp) &&
        !trial->order->timeline->has_block_atomics)
        return true;
    return (is_plain(trial->stamp) || (is_alike && scopes_agree(trial->order, earlier))) &&
           is_past(trial, earlier);
}

// With only full barriers, a thread that is ordered after the two accesses furthest apart is
// ordered after all of them, so two stamps suffice.
static void keep_furthest(const Trial *trial, Witnesses *witnesses)
{
    int apart = distance(trial->order, witnesses->first, witnesses->second);
    if (distance(trial->order, trial->stamp, witnesses->second) > apart)
        witnesses->first = trial->stamp;
}

static void remember(const Trial *trial, Witnesses *witnesses)
{
    Stamp stamp = trial->stamp;
    if (!stamp_access_set(witnesses->second)) {
        Stamp newer = stands_for(trial, witnesses->first) ? 0 : witnesses->first;
        Stamp older = stands_for(trial, witnesses->second) ? 0 : witnesses->second;
        if (!newer || !older) {
            *witnesses = (Witnesses){stamp, newer | older};
            return;
        }
        if (!trial->order->timeline->has_partial_order &&
            stamp_atomicity(newer) == stamp_atomicity(stamp) &&
            stamp_atomicity(older) == stamp_atomicity(stamp)) {
            keep_furthest(trial, witnesses);
            return;
        }
    }
    access_set_add(gather(trial, witnesses), trial->order, trial->stale, stamp);
}

static bool needs_observer(const Trial *trial, Stamp write)
{
    return stamp_access_set(write) ||
           (!is_plain(write) && write != trial->stamp && !is_past(trial, write));
}

static void remember_observation(const Trial *trial, Witnesses *writes)
{
    if (!needs_observer(trial, writes->first) && !needs_observer(trial, writes->second))
        return;
    AccessSet *access_set = gather(trial, writes);
    // A chain of atomics that each read the previous one's value needs only its last.
    if (stamp_writes(trial->stamp) && !trial->order->timeline->has_block_atomics &&
        !(access_set->atomicities >> STRENGTH_VOLATILE & 1) && arrlen(access_set->strong) > 1)
        arrdeln(access_set->strong, 0, arrlen(access_set->strong) - 1);
    else
        access_set_add(access_set, trial->order, trial->stale, trial->stamp & ~(Stamp)STAMP_WRITES);
}

Race race_judge(Witnesses cell[SIDE_COUNT], const BlockOrder *order, Time stale,
                const Access *access)
{
    Trial trial = {order, stale, access, .stamp = access->stamp};
    Side side = stamp_writes(access->stamp) ? SIDE_WRITES : SIDE_READS;
    judge_side(&trial, &cell[SIDE_WRITES], SIDE_WRITES);
    trial.observed = false;
    if (side == SIDE_WRITES)
        judge_side(&trial, &cell[SIDE_READS], SIDE_READS);

    remember(&trial, &cell[side]);
    if (access->observes)
        remember_observation(&trial, &cell[SIDE_WRITES]);
    return trial.worst;
}
