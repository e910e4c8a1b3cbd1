// Asynchronous copies to shared memory (cp.async). The bytes arrive at once, but are in flight
// until the thread has waited for them: any access before that is a data race. The wait then counts
// as the write. Under --schedule, some bytes arrive only at the wait.
#pragma once

#include "cpu/memory/shared.h"

// The mode of an OP_STORE.
enum { STORE_IS_ASYNCHRONOUS = 1 };

// Performs an asynchronous store, or any access to an array that has bytes in flight.
Effect async_copy_transfer(Warp *warp, const Op *op, SharedArray *array, const LaneOffsets *where);
void async_copy_forget(Warp *warp);

// Before an asynchronous store, in a kernel that may write its source: the inputs are the source's
// address, and the words that were loaded. They must still be there at the wait.
Handler run_note_copy_source;

Handler run_commit_copies;
// `offset` is how many of the latest groups may stay in flight, or WAIT_FOR_ALL_COPIES.
enum { WAIT_FOR_ALL_COPIES = -1 };
Handler run_wait_for_copies;

// Copies tied to an mbarrier count as written at that point, so that the barrier orders them, and
// stay in flight until any thread passes it. The first input is the low word of the barrier's
// address. For run_land_tied_copies, the second says whether the barrier's test succeeded.
Handler run_tie_copies, run_land_tied_copies;
