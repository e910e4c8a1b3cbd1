// The `short-grid` check: elements that the last launch to write an array left out, though its
// bounds check allows them. A launch only leaves its record here. It is analyzed, by
// short_grids.h, when the host gets the array.
#pragma once

#include "runtime/hazards/fetch.h"

// The launch may have written to the allocation.
void leftovers_note_launch(LaunchRecord *record, Allocation *allocation);
// Something else has, and may have filled in the rest.
void leftovers_forget(Allocation *allocation);

// Checks ranges of an allocation that `call` copies to the host.
void leftovers_check_fetch(Allocation *allocation, const Touch *reads, size_t count, HostCall call);

// The host reads managed and pinned memory with no call. So such memory is analyzed at the wait,
// and reported at the end of its life, unless the host has changed the leftovers or not read them.
bool leftovers_hand_to_host(Allocation *allocation); // true if there are any
// The offset from which host/watchpoint.h is to watch for a read; else the allocation's size.
uint64_t leftovers_first_unread(const Allocation *allocation);
void leftovers_note_access(Allocation *allocation, ByteRange range);
void leftovers_check_at_end(Allocation *allocation);
