// What clock.c and clock_tree.c share. A clock is a tree of times, or a join that is still pending.
#pragma once

#include "model/race/clock.h"

#include <stdatomic.h>

struct Clock {
    atomic_uint references;
    uint16_t weight; // of a pending join: a bound on the work of making its tree; 0 in a tree
    bool is_past;    // of a pending join: it is just what its epoch's thread knew then
    Clock *sides[2];
    union {
        struct {
            uint64_t prefix; // a leaf's key, or the bits above `bit` that all keys below share
            uint64_t bit;    // where the two sides differ; 0 in a leaf
        };
        struct {
            Epoch epoch;         // that it knows beside its sides, unless `now` is 0
            Clock *_Atomic tree; // once it has been needed
        };
    };
    Time times[]; // in a leaf
};

static inline Clock *clock_retain(Clock *clock)
{
    if (clock)
        atomic_fetch_add_explicit(&clock->references, 1, memory_order_relaxed);
    return clock;
}

// Each of these changes in place the parts of the tree that nothing else refers to.
void tree_join(Clock **tree, Clock *other);
void tree_add_epoch(Clock **tree, Epoch epoch);

Clock *tree_restated(Clock *clock, Knowledge knowledge);
bool tree_covers(const Clock *tree, const Clock *other);
bool tree_knows(const Clock *tree, Knowledge knowledge, uint32_t block, Stamp access);
// The time before which it knows all of the block's accesses.
Time tree_time_of_block(const Clock *tree, uint32_t block);
