// Two accesses race if they conflict (rule.h) and nothing orders them (order.h). The rest of this
// file decides which earlier accesses can be forgotten without changing a later verdict.
#include "model/race/race.h"

#include "model/race/access_set.h"

typedef struct {
    const BlockOrder *order;
    Time stale;
    const Access *access;
    Stamp stamp;
    uint32_t thread; // that makes or starts the access
    Race worst;
    bool observed; // an observer ordered before this access has seen the remaining strong writes
} RaceCheck;

// An asynchronous operation goes through a proxy, so it needs a store only to have run, and a
// fence.
static bool precedes_operation(const RaceCheck *check, Stamp earlier)
{
    return stamp_time(earlier) == stamp_time(check->stamp) ||
           order_knows_as(check->order, check->thread, KNOWN_TO_HAVE_RUN, earlier);
}

static bool lacks_proxy_fence(const RaceCheck *check, Stamp earlier)
{
    uint32_t block = order_block_of(check->order, earlier);
    return check->access->proxy && stamp_writes(earlier) && block == real_block(block) &&
           conflict_between(stamp_atomicity(earlier), stamp_atomicity(check->stamp), SCOPE_BLOCK) &&
           !order_knows_as(check->order, check->thread, check->access->proxy, earlier);
}

static Order order_for(const RaceCheck *check, Stamp earlier)
{
    if (!earlier || stamp_time(earlier) < check->stale)
        return ORDER_FOR_BLOCK;
    Order order = order_of(check->order, check->thread, earlier);
    return order < ORDER_FOR_THREAD && check->access->is_async && precedes_operation(check, earlier)
               ? ORDER_FOR_THREAD
               : order;
}

static bool is_past(const RaceCheck *check, Stamp earlier)
{
    return !earlier || stamp_time(earlier) < check->stale ||
           order_is_past(check->order, check->thread, earlier);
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

static Conflict conflict_if_unordered(const RaceCheck *check, Stamp earlier)
{
    return conflict_between(stamp_atomicity(earlier), stamp_atomicity(check->stamp),
                            order_scope_between(check->order, earlier));
}

static Conflict conflict_with(const RaceCheck *check, Stamp earlier, Order order)
{
    Conflict conflict =
        order >= ORDER_FOR_THREAD ? CONFLICT_NONE : conflict_if_unordered(check, earlier);
    if (conflict == CONFLICT_NONE)
        return UNLIKELY(check->access->is_async) && lacks_proxy_fence(check, earlier)
                   ? CONFLICT_PROXY
                   : CONFLICT_NONE;
    bool both_write = stamp_writes(earlier) && stamp_writes(check->stamp);
    if (order == ORDER_UNFENCED)
        return conflict == CONFLICT_PEEK && !both_write ? CONFLICT_NONE : CONFLICT_UNFENCED;
    if (!both_write)
        return conflict;
    return conflict_of_writes(conflict, stamp_atomicity(earlier), stamp_atomicity(check->stamp),
                              check->access->updates, check->access->unchanged);
}

static bool is_handed_over(const RaceCheck *check, Stamp earlier, Order order)
{
    return check->order->timeline->has_clocks && order != ORDER_NONE && earlier &&
           stamp_time(earlier) >= check->stale &&
           order_by_barriers(check->order, check->thread, earlier) == ORDER_NONE &&
           conflict_if_unordered(check, earlier);
}

// Of two equally severe conflicts, keeps the one whose threads are furthest apart.
static Conflict judge(RaceCheck *check, Stamp earlier, Order order)
{
    Race *worst = &check->worst;
    Conflict conflict = conflict_with(check, earlier, order);
    if (conflict > worst->conflict || (conflict && conflict == worst->conflict &&
                                       distance(check->order, earlier, check->stamp) >
                                           distance(check->order, worst->earlier, check->stamp))) {
        worst->conflict = conflict;
        worst->earlier = earlier;
    }
    if (!worst->handed_over && is_handed_over(check, earlier, order))
        worst->handed_over = earlier;
    return conflict;
}

// Newest first, up to the first conflict. Returns the weakest order among the accesses checked.
static Order judge_all(RaceCheck *check, const Stamp *stamps, Side side)
{
    Order weakest = ORDER_FOR_BLOCK;
    for (ptrdiff_t i = arrlen(stamps) - 1; i >= 0; i--) {
        Order order = order_for(check, stamps[i]);
        bool is_observer = side == SIDE_WRITES && !stamp_writes(stamps[i]);
        if (is_observer && order < ORDER_FOR_THREAD)
            continue;
        weakest = MIN(weakest, order);
        check->observed |= is_observer;
        if (is_observer || judge(check, stamps[i], order) > CONFLICT_VOLATILE)
            break;
    }
    return weakest;
}

static bool could_conflict(uint32_t atomicities, Atomicity atomicity)
{
    for (Atomicity other = STRENGTH_VOLATILE; other < ATOMICITY_COUNT; other++)
        if (atomicities >> other & 1 && conflict_between(other, atomicity, SCOPE_DEVICE))
            return true;
    return false;
}

// True if every access in the set is known to happen before the new access.
static bool judge_access_set(RaceCheck *check, AccessSet *access_set, Side side)
{
    // Thousands of threads may each read what thousands added to, so cache the result per block.
    Time *memo = &access_set->known_at[check->order->block % ACCESS_SET_MEMOS];
    if (*memo == check->order->barrier && !check->access->is_async)
        return true;
    Order weakest = judge_all(check, access_set->plain, side);
    if (access_set->strong &&
        !could_conflict(access_set->atomicities, stamp_atomicity(check->stamp)))
        return false;
    Order strong = judge_all(check, access_set->strong, side);
    if (MIN(weakest, strong) == ORDER_FOR_BLOCK)
        *memo = check->order->barrier;
    return MIN(weakest, strong) >= ORDER_FOR_THREAD;
}

static void judge_side(RaceCheck *check, StampPair *pair, Side side)
{
    AccessSet *access_set = stamp_access_set(pair->second);
    bool has_scopes = check->order->timeline->has_block_atomics;
    if (!access_set) {
        judge(check, pair->first, order_for(check, pair->first));
        judge(check, pair->second, order_for(check, pair->second));
    } else if (judge_access_set(check, access_set, side) && stamp_writes(check->stamp) &&
               (is_plain(check->stamp) || (check->observed && !has_scopes))) {
        // Whatever races with an access in the set also races with this write.
        if (!is_plain(check->stamp) && access_set->plain) {
            arrfree(access_set->strong);
            return;
        }
        access_set_free(access_set);
        pair->second = 0;
    }
}

// --- Recording

static AccessSet *gather(const RaceCheck *check, StampPair *pair)
{
    AccessSet *access_set = stamp_access_set(pair->second);
    if (access_set)
        return access_set;
    access_set = NEW(AccessSet);
    if (pair->second)
        access_set_add(access_set, check->order, check->thread, check->stale, pair->second);
    if (pair->first)
        access_set_add(access_set, check->order, check->thread, check->stale, pair->first);
    *pair = (StampPair){0, access_set_stamp(access_set)};
    return access_set;
}

// Whether whatever races with the earlier access would also race with the new one.
static bool subsumes(const RaceCheck *check, Stamp earlier)
{
    if (!earlier || stamp_time(earlier) < check->stale)
        return true;
    bool is_alike = stamp_atomicity(earlier) == stamp_atomicity(check->stamp);
    if (UNLIKELY(check->access->is_async) && is_alike &&
        stamp_thread(earlier) == stamp_thread(check->stamp) &&
        order_block_of(check->order, earlier) == order_block_of(check->order, check->stamp))
        return true;
    if (is_alike && check->access->observes && stamp_writes(check->stamp) &&
        !check->order->timeline->has_block_atomics)
        return true;
    return (is_plain(check->stamp) || (is_alike && scopes_agree(check->order, earlier))) &&
           is_past(check, earlier);
}

// With only full barriers, a thread that is ordered after the two accesses furthest apart is
// ordered after all of them, so two stamps suffice.
static void keep_furthest(const RaceCheck *check, StampPair *pair)
{
    int apart = distance(check->order, pair->first, pair->second);
    if (distance(check->order, check->stamp, pair->second) > apart)
        pair->first = check->stamp;
}

static void remember(const RaceCheck *check, StampPair *pair)
{
    Stamp stamp = check->stamp;
    if (!stamp_access_set(pair->second)) {
        Stamp newer = subsumes(check, pair->first) ? 0 : pair->first;
        Stamp older = subsumes(check, pair->second) ? 0 : pair->second;
        if (!newer || !older) {
            *pair = (StampPair){stamp, newer | older};
            return;
        }
        if (!check->order->timeline->has_partial_order &&
            stamp_atomicity(newer) == stamp_atomicity(stamp) &&
            stamp_atomicity(older) == stamp_atomicity(stamp)) {
            keep_furthest(check, pair);
            return;
        }
    }
    access_set_add(gather(check, pair), check->order, check->thread, check->stale, stamp);
}

static bool needs_observer(const RaceCheck *check, Stamp write)
{
    return stamp_access_set(write) ||
           (!is_plain(write) && write != check->stamp && !is_past(check, write));
}

static void remember_observation(const RaceCheck *check, StampPair *writes)
{
    if (!needs_observer(check, writes->first) && !needs_observer(check, writes->second))
        return;
    AccessSet *access_set = gather(check, writes);
    // A chain of atomics that each read the previous one's value needs only its last.
    if (stamp_writes(check->stamp) && !check->order->timeline->has_block_atomics &&
        !(access_set->atomicities >> STRENGTH_VOLATILE & 1) && arrlen(access_set->strong) > 1)
        arrdeln(access_set->strong, 0, arrlen(access_set->strong) - 1);
    else
        access_set_add(access_set, check->order, check->thread, check->stale,
                       check->stamp & ~(Stamp)STAMP_WRITES);
}

Race race_judge(StampPair cell[SIDE_COUNT], const BlockOrder *order, Time stale,
                const Access *access)
{
    RaceCheck check = {order, stale, access, .stamp = access->stamp,
                       .thread = access->is_async ? access->issuer : stamp_thread(access->stamp)};
    Side side = stamp_writes(access->stamp) ? SIDE_WRITES : SIDE_READS;
    judge_side(&check, &cell[SIDE_WRITES], SIDE_WRITES);
    check.observed = false;
    if (side == SIDE_WRITES)
        judge_side(&check, &cell[SIDE_READS], SIDE_READS);

    remember(&check, &cell[side]);
    if (access->observes)
        remember_observation(&check, &cell[SIDE_WRITES]);
    return check.worst;
}
