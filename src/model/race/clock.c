// Locks and counters join clocks far more often than anything asks what those know, and most
// questions are about the last few threads. So a join may stay pending, until a question needs more
// than a glance at it, or until the pending work passes a limit.
#include "model/race/clock_tree.h"

#include "base/base.h"
#include "model/pool.h"

enum {
    MOST_WEIGHT = 512,
    WEIGHT_OF_TREE = MOST_WEIGHT / 4, // merging two can take long
    GLANCE = 6,                       // pending joins that a question looks at
    LEVELS_KEPT = 2,                  // of shared joins below one whose tree is made
};

// --- Making trees

// Its tree if that has been made, so that the pending joins behind it can be freed.
static Clock *simplest(const Clock *clock)
{
    Clock *tree = clock && clock->weight ? clock->tree : NULL;
    return tree ?: (Clock *)clock;
}

static Clock *make_tree(Clock *pending, int levels);

static void gather(Clock **tree, Clock *clock, int levels)
{
    clock = simplest(clock);
    if (clock && levels > 0 && clock->weight > GLANCE && clock->references > 1)
        clock = make_tree(clock, levels - 1); // others will probably need it too
    if (!clock || !clock->weight) {
        tree_join(tree, clock);
        return;
    }
    gather(tree, clock->sides[0], levels - 1);
    gather(tree, clock->sides[1], levels - 1);
    if (clock->epoch.now)
        tree_add_epoch(tree, clock->epoch);
}

static Clock *make_tree(Clock *pending, int levels)
{
    Clock *tree = NULL, *rival = NULL;
    gather(&tree, pending->sides[0], levels);
    gather(&tree, pending->sides[1], levels);
    if (pending->epoch.now)
        tree_add_epoch(&tree, pending->epoch);
    if (atomic_compare_exchange_strong(&pending->tree, &rival, tree))
        return tree;
    clock_release(tree);
    return rival;
}

// It lives as long as the clock does.
static Clock *tree_of(const Clock *clock)
{
    Clock *simple = simplest(clock);
    return simple && simple->weight ? make_tree(simple, LEVELS_KEPT) : simple;
}

static void set(Clock **clock, Clock *value)
{
    clock_release(*clock);
    *clock = value;
}

// --- Joining

static uint32_t weight_of(const Clock *clock)
{
    return !clock ? 0 : clock->weight ?: clock->bit ? WEIGHT_OF_TREE : 1;
}

static Clock *new_pending(Clock *one, Clock *other, Epoch epoch, bool is_past)
{
    one = simplest(one), other = simplest(other);
    Clock *pending = pool_take_dirty(sizeof(Clock));
    *pending = (Clock){1,
                       (uint16_t)(1 + weight_of(one) + weight_of(other)),
                       is_past,
                       {clock_retain(one), clock_retain(other)},
                       .epoch = epoch};
    if (pending->weight > MOST_WEIGHT)
        set(&pending, clock_retain(tree_of(pending)));
    return pending;
}

Clock *clock_of_thread(Epoch epoch, Clock *acquired, Clock *acquired_by_block)
{
    return new_pending(acquired, acquired_by_block, epoch, true);
}

// What a thread knows only grows.
static bool is_later_past(const Clock *clock, const Clock *other)
{
    return clock->is_past && other->is_past && clock->epoch.block == other->epoch.block &&
           clock->epoch.thread == other->epoch.thread && clock->epoch.now >= other->epoch.now;
}

// Whether a glance shows that `clock` knows all that `other` does.
static bool includes(const Clock *clock, const Clock *other, int levels)
{
    if (!clock || clock == other || !clock->weight)
        return clock == other;
    return is_later_past(clock, other) || clock->tree == other ||
           (levels > 0 && (includes(clock->sides[0], other, levels - 1) ||
                           includes(clock->sides[1], other, levels - 1)));
}

static bool surely_covers(const Clock *clock, const Clock *other)
{
    enum { LEVELS = 3 };
    return !other || includes(clock, other, LEVELS) ||
           (simplest(other) != other && includes(clock, simplest(other), LEVELS));
}

void clock_join_later(Clock **clock, Clock *other)
{
    if (surely_covers(*clock, other))
        return;
    if (surely_covers(other, *clock))
        set(clock, clock_retain(other));
    else if (other->is_past && !other->sides[0]) // so that `other` need not be kept
        set(clock, new_pending(*clock, other->sides[1], other->epoch, false));
    else
        set(clock, new_pending(other, *clock, (Epoch){0}, false));
}

void clock_join(Clock **clock, Clock *other)
{
    if (!other || other == *clock)
        return;
    if (!*clock) {
        *clock = clock_retain(other);
        return;
    }
    Clock *kept = clock_retain(other); // it may be a part of *clock
    if ((*clock)->weight)
        set(clock, clock_retain(tree_of(*clock)));
    gather(clock, other->weight > GLANCE ? tree_of(other) : other, LEVELS_KEPT);
    clock_release(kept);
}

void clock_absorb(Clock **clock, Clock *other)
{
    clock_join(clock, other);
    clock_release(other);
}

Clock *clock_restated(Clock *clock, Knowledge knowledge)
{
    return tree_restated(tree_of(clock), knowledge);
}

// --- Questions

bool clock_covers(const Clock *clock, const Clock *other)
{
    return surely_covers(clock, other) || tree_covers(tree_of(clock), tree_of(other));
}

static bool epoch_knows(Epoch epoch, uint32_t block, Stamp access)
{
    uint32_t thread = stamp_thread(access);
    Time known = thread == epoch.thread                           ? epoch.now
                 : thread / WARP_SIZE == epoch.thread / WARP_SIZE ? epoch.synced
                                                                  : 0;
    return block == epoch.block && stamp_time(access) < MAX(known, epoch.barrier);
}

// False is sure only if `steps` is not negative afterwards.
static bool knows_at_a_glance(const Clock *clock, Knowledge knowledge, uint32_t block, Stamp access,
                              int *steps)
{
    clock = simplest(clock);
    if (!clock || !clock->weight)
        return tree_knows(clock, knowledge, block, access);
    return --*steps >= 0 &&
           ((knowledge == KNOWN_FULLY && epoch_knows(clock->epoch, block, access)) ||
            knows_at_a_glance(clock->sides[0], knowledge, block, access, steps) ||
            knows_at_a_glance(clock->sides[1], knowledge, block, access, steps));
}

bool clock_knows_as(const Clock *clock, Knowledge knowledge, uint32_t block, Stamp access)
{
    int steps = GLANCE;
    return knows_at_a_glance(clock, knowledge, block, access, &steps) ||
           (steps < 0 && tree_knows(tree_of(clock), knowledge, block, access));
}

Time clock_time_of_block(const Clock *clock, uint32_t block)
{
    return tree_time_of_block(tree_of(clock), block);
}
