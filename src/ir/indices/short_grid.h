// Finds a grid that ends before its kernel's bounds check does: a thread just beyond the grid would
// pass the check, and would write an element that no thread of the grid writes.
#pragma once

#include "ir/ir.h"

typedef struct {
    ShortGridFacts facts;
    const Instruction *store;
    const Site *check;
    uint64_t first_missed; // the address of an element that the grid leaves out
} ShortGrid;

// Looks at the launch's writes to `memory`, a range of addresses. `roots` are the arguments that
// point into it. False unless the grid is surely short.
bool short_grid_find(const Ir *ir, const Launch *launch, ByteRange memory, Roots roots,
                     ShortGrid *found);
