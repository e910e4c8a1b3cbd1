// A tree is a big-endian Patricia tree, reference-counted. A leaf holds the times of one warp's
// lanes, and one more leaf for each block holds a time for all of its threads. The top of a key is
// its Knowledge.
#include "model/race/clock_tree.h"

#include "base/base.h"
#include "model/pool.h"

enum { WHOLE_BLOCK = MAX_WARPS, KEYS_PER_BLOCK = 2 * MAX_WARPS, KNOWLEDGE_SHIFT = 40 };
enum { LEAF_BYTES = sizeof(Clock) + WARP_SIZE * sizeof(Time) };

static bool is_shared(const Clock *clock)
{
    return atomic_load_explicit(&clock->references, memory_order_acquire) > 1;
}

void clock_release(Clock *clock)
{
    if (!clock || (is_shared(clock) &&
                   atomic_fetch_sub_explicit(&clock->references, 1, memory_order_acq_rel) > 1))
        return;
    clock_release(clock->sides[0]);
    clock_release(clock->sides[1]);
    if (clock->weight)
        clock_release(clock->tree);
    pool_give_back(clock, clock->weight || clock->bit ? sizeof(Clock) : LEAF_BYTES);
}

static Clock *new_leaf(uint64_t key, const Time times[WARP_SIZE])
{
    Clock *leaf = pool_take_dirty(LEAF_BYTES);
    *leaf = (Clock){.references = 1, .prefix = key};
    memcpy(leaf->times, times, WARP_SIZE * sizeof(Time));
    return leaf;
}

static uint64_t above(uint64_t key, uint64_t bit)
{
    return key & -(2 * bit);
}

// Takes over the references to both sides.
static Clock *new_branch(uint64_t key, uint64_t bit, Clock *low, Clock *high)
{
    Clock *branch = pool_take_dirty(sizeof(Clock));
    *branch = (Clock){.references = 1, .prefix = above(key, bit), .bit = bit, .sides = {low, high}};
    return branch;
}

// A merge mostly gives one of its two trees. That is not retained until it must be, since a change
// of its count would take its cache line from every other core.
typedef struct {
    Clock *tree;
    bool is_new; // and so has a reference for the caller
} Merged;

static Clock *owned(Merged merged)
{
    return merged.is_new ? merged.tree : clock_retain(merged.tree);
}

static Merged merge_leaves(Clock *a, Clock *b)
{
    Time times[WARP_SIZE], beyond_a = 0, beyond_b = 0;
    for (int lane = 0; lane < WARP_SIZE; lane++) {
        times[lane] = MAX(a->times[lane], b->times[lane]);
        beyond_a |= times[lane] - a->times[lane];
        beyond_b |= times[lane] - b->times[lane];
    }
    return beyond_a && beyond_b ? (Merged){new_leaf(a->prefix, times), true}
                                : (Merged){beyond_a ? b : a, false};
}

// A branch with these sides. Reuses `a` or `b` if either has them, which keeps trees shared.
static Merged rebuild(Clock *a, Clock *b, Merged low, Merged high)
{
    if (a->sides[0] == low.tree && a->sides[1] == high.tree)
        return (Merged){a, false};
    if (b->sides[0] == low.tree && b->sides[1] == high.tree)
        return (Merged){b, false};
    return (Merged){new_branch(a->prefix, a->bit, owned(low), owned(high)), true};
}

static Merged merge(Clock *a, Clock *b)
{
    if (!a || !b || a == b)
        return (Merged){a ? a : b, false};
    // The wider tree first. Ties go by address, so that equal parts converge on one copy.
    if (a->bit < b->bit || (a->bit == b->bit && a > b))
        return merge(b, a);

    if (a->bit == b->bit && a->prefix == b->prefix)
        return a->bit
                   ? rebuild(a, b, merge(a->sides[0], b->sides[0]), merge(a->sides[1], b->sides[1]))
                   : merge_leaves(a, b);
    if (a->bit > b->bit && above(b->prefix, a->bit) == a->prefix) {
        bool is_high = b->prefix & a->bit;
        return rebuild(a, a, merge(a->sides[0], is_high ? NULL : b),
                       merge(a->sides[1], is_high ? b : NULL));
    }
    uint64_t bit = 1ULL << (63 - __builtin_clzll(a->prefix ^ b->prefix));
    bool a_is_high = a->prefix & bit;
    return (Merged){new_branch(a->prefix, bit, clock_retain(a_is_high ? b : a),
                               clock_retain(a_is_high ? a : b)),
                    true};
}

static uint64_t key_of(uint32_t block, uint32_t warp)
{
    return (uint64_t)block * KEYS_PER_BLOCK + warp;
}

Clock *clock_of_block(uint32_t block, Time time)
{
    return new_leaf(key_of(block, WHOLE_BLOCK), (Time[WARP_SIZE]){time});
}

Clock *clock_of_warp(uint32_t block, uint32_t warp, const Time times[WARP_SIZE])
{
    return new_leaf(key_of(block, warp), times);
}

static Clock *with_knowledge(const Clock *clock, Knowledge knowledge)
{
    uint64_t key = clock->prefix % (1ULL << KNOWLEDGE_SHIFT) | (uint64_t)knowledge
                                                                   << KNOWLEDGE_SHIFT;
    return clock->bit ? new_branch(key, clock->bit, with_knowledge(clock->sides[0], knowledge),
                                   with_knowledge(clock->sides[1], knowledge))
                      : new_leaf(key, clock->times);
}

Clock *tree_restated(Clock *clock, Knowledge knowledge)
{
    if (!clock)
        return NULL;
    if (clock->bit >> KNOWLEDGE_SHIFT) {
        Clock *restated = tree_restated(clock->sides[0], knowledge);
        clock_absorb(&restated, tree_restated(clock->sides[1], knowledge));
        return restated;
    }
    Knowledge old = clock->prefix >> KNOWLEDGE_SHIFT;
    return old > KNOWN_TO_HAVE_RUN || old == knowledge ? clock_retain(clock)
                                                       : with_knowledge(clock, knowledge);
}

static void replace(Clock **tree, Clock *by)
{
    clock_release(*tree);
    *tree = by;
}

static bool is_below(uint64_t key, const Clock *branch)
{
    return branch->bit && above(key, branch->bit) == branch->prefix;
}

void tree_join(Clock **tree, Clock *other)
{
    if (!other || other == *tree)
        return;
    Clock *own = *tree;
    if (own && !is_shared(own) && other->bit < own->bit && is_below(other->prefix, own))
        tree_join(&own->sides[(other->prefix & own->bit) != 0], other);
    else
        replace(tree, owned(merge(own, other)));
}

static Time time_at(const Clock *clock, uint64_t key, uint32_t lane)
{
    while (clock->bit)
        clock = clock->sides[(key & clock->bit) != 0];
    return clock->prefix == key ? clock->times[lane] : 0;
}

Time tree_time_of_block(const Clock *tree, uint32_t block)
{
    return tree ? time_at(tree, key_of(block, WHOLE_BLOCK), 0) : 0;
}

// The times of a leaf that only this tree has. It adds or copies what it must.
static Time *times_to_change(Clock **tree, uint64_t key)
{
    while (*tree && is_below(key, *tree)) {
        Clock *own = *tree;
        if (is_shared(own))
            replace(tree, new_branch(own->prefix, own->bit, clock_retain(own->sides[0]),
                                     clock_retain(own->sides[1])));
        tree = &(*tree)->sides[(key & (*tree)->bit) != 0];
    }
    if (*tree && !(*tree)->bit && (*tree)->prefix == key) {
        if (is_shared(*tree))
            replace(tree, new_leaf(key, (*tree)->times));
        return (*tree)->times;
    }
    Clock *leaf = new_leaf(key, (Time[WARP_SIZE]){0});
    replace(tree, owned(merge(*tree, leaf)));
    clock_release(leaf);
    return leaf->times;
}

void tree_add_epoch(Clock **tree, Epoch epoch)
{
    if (tree_time_of_block(*tree, epoch.block) < epoch.barrier)
        *times_to_change(tree, key_of(epoch.block, WHOLE_BLOCK)) = epoch.barrier;
    Time *times = times_to_change(tree, key_of(epoch.block, epoch.thread / WARP_SIZE));
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
        times[lane] = MAX(times[lane], lane == epoch.thread % WARP_SIZE ? epoch.now : epoch.synced);
}

bool tree_covers(const Clock *clock, const Clock *other)
{
    if (!other || clock == other)
        return true;
    if (!clock || clock->bit < other->bit)
        return false;
    if (clock->bit > other->bit)
        return tree_covers(clock->sides[(other->prefix & clock->bit) != 0], other);
    if (clock->prefix != other->prefix)
        return false;
    if (clock->bit)
        return tree_covers(clock->sides[0], other->sides[0]) &&
               tree_covers(clock->sides[1], other->sides[1]);
    bool covers = true;
    for (int lane = 0; lane < WARP_SIZE; lane++)
        covers &= clock->times[lane] >= other->times[lane];
    return covers;
}

bool tree_knows(const Clock *clock, Knowledge knowledge, uint32_t block, Stamp access)
{
    uint64_t first = key_of(block, 0) | (uint64_t)knowledge << KNOWLEDGE_SHIFT;
    uint32_t thread = stamp_thread(access);
    Time time = stamp_time(access);
    return clock && (time < time_at(clock, first + WHOLE_BLOCK, 0) ||
                     time < time_at(clock, first + thread / WARP_SIZE, thread % WARP_SIZE));
}
