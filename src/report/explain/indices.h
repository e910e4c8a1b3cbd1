// Diagnoses that go by how a launch's threads were seen to spread over an array. Each writes the
// cause and the repair and returns true, or leaves the draft alone.
#pragma once

#include "report/explain/explain.h"
#include "report/indexing.h"

// grid.c: the grid, the bounds checks and the array disagree.
bool diagnose_grid_past_array(Draft *draft, const Indexing *indexing);
bool diagnose_grid_short_of_array(Draft *draft, const Indexing *indexing);
// Of a race between blocks, in an array that has room for every thread of the grid.
bool diagnose_index_without_block(Draft *draft);

// idle_store.c
bool diagnose_idle_store(Draft *draft);
