// Catches the host's instruction that reads a gap, a NaN or a short grid's leftovers in pinned or
// managed memory, or that overruns the allocation within its last page. hazards/guard.c protects
// the pages that this asks for, and steps over the correct accesses to them, for as long as a
// budget lasts.
#pragma once

#include "model/launch.h"

typedef enum {
    WATCH_NO,
    WATCH_IF_TRAPPED, // only while every system call is trapped, which would fail on the page
    WATCH_YES,        // a result: io.c stands in for the calls that may be given it
} Watch;

// Whether to protect the page that holds this range of the allocation. Asking uses up the budget.
Watch watchpoint_wanted(const Allocation *allocation, ByteRange page);

void watchpoint_set_on_end(Allocation *allocation);
// After work that may have been meant to fill the allocation.
void watchpoint_set_on_gaps(Allocation *allocation);
void watchpoint_clear(Allocation *allocation);

// For an access within the allocation that has faulted and is no race: reports a read of a gap.
void watchpoint_check_access(Allocation *allocation, uint64_t offset, TouchKind kind,
                             const void *instruction);
// Likewise for a range that a call of the C library reads. Without a finding, the first is cheap.
bool watchpoint_may_find_gap(const Allocation *allocation, ByteRange range);
void watchpoint_check_read(Allocation *allocation, ByteRange range, const HostStack *stack);
// Whether an access past the allocation's end, in its last page, is a mistake.
bool watchpoint_is_overrun(const Allocation *allocation, uint64_t offset, TouchKind kind,
                           const void *instruction);
