// Diagnoses that go by how a launch's threads were seen to spread over an array. Each writes the
// cause and the repair and returns true, or leaves the draft alone.
#pragma once

#include "report/explain/explain.h"
#include "report/infer/indexing.h"

// Whether another array that is indexed in the same way has exactly one element more. That suggests
// that a <= is meant, which an array of any other length does not.
static inline bool has_peer_one_longer(const Draft *draft, const Indexing *indexing, uint64_t step)
{
    return indexing->profile &&
           indexing->profile->longest_peer == draft->record->memory.size + step;
}

// bounds.c: tries the known causes of an index that is too large. An inner axis has fewer.
bool diagnose_overrun(Draft *draft, bool is_outermost);

// grid.c: the grid, the bounds checks and the array disagree.
bool diagnose_grid_past_array(Draft *draft, const Indexing *indexing);
bool diagnose_grid_short_of_array(Draft *draft, const Indexing *indexing);
// Of a race between blocks, in an array that has room for every thread of the grid.
bool diagnose_index_without_block(Draft *draft);

// idle_store.c
bool diagnose_idle_store(Draft *draft);
