// A bit for each byte of a page, for accesses with too many gaps to list as ranges.
#pragma once

#include "base/base.h"
#include "finding/finding.h"

enum { MASK_BYTES = 4096, MASK_ROW = 64, MASK_ROWS = MASK_BYTES / MASK_ROW };

// Its functions take offsets in the allocation, which must lie in the mask's own page.
typedef struct {
    uint64_t rows[MASK_ROWS];
} ByteMask;

// The first run of bytes within `range` that the mask has; empty if there is none. A NULL mask has
// every byte.
ByteRange byte_mask_first_run(const ByteMask *mask, ByteRange range);
uint32_t byte_mask_count_runs(const ByteMask *mask);
void byte_mask_clear(ByteMask *mask, ByteRange range);

// Sets `run` to each of those runs in turn.
#define FOR_RUNS(run, mask, range)                                              \
    for (ByteRange run = byte_mask_first_run(mask, range); run.start < run.end; \
         run = byte_mask_first_run(mask, (ByteRange){run.end, (range).end}))
