// Finds a grid that ends before its kernel's bounds check does: a thread just beyond the grid would
// pass the check, and would write, or read, an element that no thread of the grid does.
#pragma once

#include "ir/indices/walk.h"

typedef struct {
    ShortGridFacts facts;
    const Instruction *access;
    const Site *check;
    ArgumentWords offsets; // that the check adds to the index, as a kernel for chunks does
    uint64_t first_missed; // the address of an element that the grid leaves out
} ShortGrid;

// Looks at the accesses that the plan lists to `memory`, a range of addresses. `roots` are the
// arguments that point into it. False unless the grid is surely short.
bool short_grid_find(const WalkPlan *plan, ByteRange memory, Roots roots, ShortGrid *found);

// Whether the launch only sums up its input, in atomics or in a result for each block. Otherwise
// its stores say how much it was meant to cover, and it may leave some of its input on purpose.
bool short_grid_only_gathers(WalkPlan plan);
