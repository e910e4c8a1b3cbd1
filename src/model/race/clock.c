// A clock is a big-endian Patricia tree, reference-counted. A leaf holds the times of one warp's
// lanes, and one more leaf for each block holds a time for all of its threads. The top of a key is
// its Knowledge.
#include "model/race/clock.h"

#include "base/base.h"

#include <stdatomic.h>

enum { WHOLE_BLOCK = MAX_WARPS, KEYS_PER_BLOCK = 2 * MAX_WARPS, KNOWLEDGE_SHIFT = 40 };

struct Clock {
    atomic_uint references;
    uint64_t prefix; // a leaf's key, or the bits above `bit` that all keys below share
    uint64_t bit;    // where the two sides differ; 0 in a leaf
    Clock *sides[2];
    Time times[]; // in a leaf
};

static Clock *retain(Clock *clock)
{
    if (clock)
        atomic_fetch_add_explicit(&clock->references, 1, memory_order_relaxed);
    return clock;
}

static void release(Clock *clock)
{
    if (!clock || atomic_fetch_sub_explicit(&clock->references, 1, memory_order_acq_rel) > 1)
        return;
    release(clock->sides[0]);
    release(clock->sides[1]);
    free(clock);
}

static Clock *new_leaf(uint64_t key, const Time times[WARP_SIZE])
{
    Clock *leaf = must_resize(NULL, sizeof(Clock) + WARP_SIZE * sizeof(Time));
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
    Clock *branch = must_resize(NULL, sizeof(Clock));
    *branch = (Clock){.references = 1, .prefix = above(key, bit), .bit = bit, .sides = {low, high}};
    return branch;
}

static Clock *merge_leaves(Clock *a, Clock *b)
{
    Time times[WARP_SIZE];
    for (int lane = 0; lane < WARP_SIZE; lane++)
        times[lane] = MAX(a->times[lane], b->times[lane]);
    if (memcmp(times, a->times, sizeof times) == 0)
        return retain(a);
    return memcmp(times, b->times, sizeof times) == 0 ? retain(b) : new_leaf(a->prefix, times);
}

// A branch with these sides. Reuses `a` or `b` if either has them, which keeps trees shared.
static Clock *rebuild(Clock *a, Clock *b, Clock *const sides[2])
{
    Clock *same = a->sides[0] == sides[0] && a->sides[1] == sides[1]   ? a
                  : b->sides[0] == sides[0] && b->sides[1] == sides[1] ? b
                                                                       : NULL;
    if (!same)
        return new_branch(a->prefix, a->bit, sides[0], sides[1]);
    release(sides[0]);
    release(sides[1]);
    return retain(same);
}

static Clock *merge(Clock *a, Clock *b)
{
    if (!a || !b || a == b)
        return retain(a ? a : b);
    // The wider tree first. Ties go by address, so that equal parts converge on one copy.
    if (a->bit < b->bit || (a->bit == b->bit && a > b))
        return merge(b, a);

    if (a->bit == b->bit && a->prefix == b->prefix) {
        if (!a->bit)
            return merge_leaves(a, b);
        Clock *sides[] = {merge(a->sides[0], b->sides[0]), merge(a->sides[1], b->sides[1])};
        return rebuild(a, b, sides);
    }
    if (a->bit > b->bit && above(b->prefix, a->bit) == a->prefix) {
        bool is_high = b->prefix & a->bit;
        Clock *sides[] = {merge(a->sides[0], is_high ? NULL : b),
                          merge(a->sides[1], is_high ? b : NULL)};
        return rebuild(a, a, sides);
    }
    uint64_t bit = 1ULL << (63 - __builtin_clzll(a->prefix ^ b->prefix));
    bool a_is_high = a->prefix & bit;
    return new_branch(a->prefix, bit, retain(a_is_high ? b : a), retain(a_is_high ? a : b));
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

Clock *clock_restated(Clock *clock, Knowledge knowledge)
{
    if (!clock)
        return NULL;
    if (clock->bit >> KNOWLEDGE_SHIFT) {
        Clock *restated = clock_restated(clock->sides[0], knowledge);
        clock_absorb(&restated, clock_restated(clock->sides[1], knowledge));
        return restated;
    }
    Knowledge old = clock->prefix >> KNOWLEDGE_SHIFT;
    return old > KNOWN_TO_HAVE_RUN || old == knowledge ? retain(clock)
                                                       : with_knowledge(clock, knowledge);
}

void clock_join(Clock **clock, Clock *other)
{
    if (!other || other == *clock)
        return;
    Clock *joined = merge(*clock, other);
    release(*clock);
    *clock = joined;
}

void clock_absorb(Clock **clock, Clock *other)
{
    clock_join(clock, other);
    release(other);
}

void clock_clear(Clock **clock)
{
    release(*clock);
    *clock = NULL;
}

bool clock_covers(const Clock *clock, const Clock *other)
{
    if (!other || clock == other)
        return true;
    if (!clock || clock->bit < other->bit)
        return false;
    if (clock->bit > other->bit)
        return clock_covers(clock->sides[(other->prefix & clock->bit) != 0], other);
    if (clock->prefix != other->prefix)
        return false;
    if (clock->bit)
        return clock_covers(clock->sides[0], other->sides[0]) &&
               clock_covers(clock->sides[1], other->sides[1]);
    bool covers = true;
    for (int lane = 0; lane < WARP_SIZE; lane++)
        covers &= clock->times[lane] >= other->times[lane];
    return covers;
}

static Time time_at(const Clock *clock, uint64_t key, uint32_t lane)
{
    while (clock->bit)
        clock = clock->sides[(key & clock->bit) != 0];
    return clock->prefix == key ? clock->times[lane] : 0;
}

bool clock_knows_as(const Clock *clock, Knowledge knowledge, uint32_t block, Stamp access)
{
    uint64_t first = key_of(block, 0) | (uint64_t)knowledge << KNOWLEDGE_SHIFT;
    uint32_t thread = stamp_thread(access);
    Time time = stamp_time(access);
    return clock && (time < time_at(clock, first + WHOLE_BLOCK, 0) ||
                     time < time_at(clock, first + thread / WARP_SIZE, thread % WARP_SIZE));
}
