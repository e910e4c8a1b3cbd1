// The `short-grid` check: elements that the last launch to write an array left out, though its
// bounds check allows them. A launch only leaves its record here. It is analyzed, by
// ir/indices/short_grid.h, when the host gets the array.
#pragma once

#include "runtime/hazards/fetch.h"

// The launch may have written to the allocation.
void leftovers_note_launch(LaunchRecord *record, Allocation *allocation);
// Something else has, and may have filled in the rest.
void leftovers_forget(Allocation *allocation);

// Checks ranges of an allocation that `call` copies to the host.
void leftovers_check_fetch(Allocation *allocation, const Touch *reads, size_t count, HostCall call);
// The host reads managed and pinned memory with no call, so this checks it at the end of its life.
void leftovers_check_at_end(Allocation *allocation);
