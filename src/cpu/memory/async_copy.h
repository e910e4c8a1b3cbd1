// Asynchronous copies to shared memory. The bytes arrive at once, and are in flight until the
// thread has waited for them: any access to them before that is a race. The wait then counts as the
// write. Under --schedule, some arrive only then.
#pragma once

#include "cpu/memory/shared.h"

// The mode of an OP_STORE.
enum { STORE_IS_ASYNCHRONOUS = 1 };

// Makes any access to an array that has bytes in flight, and any store that puts some there.
Effect async_copy_transfer(Warp *warp, const Op *op, SharedArray *array, const Reach *reach);
void async_copy_forget(Warp *warp);

Handler run_commit_copies;
// `offset` is how many of the latest groups may stay in flight, or WAIT_FOR_ALL_COPIES.
enum { WAIT_FOR_ALL_COPIES = -1 };
Handler run_wait_for_copies;

// Copies that are tied to a barrier in shared memory count as written then, so that the barrier
// orders them, and stay in flight until any thread passes it. The first input is the low word of
// its address, and the second says whether the test succeeded.
Handler run_tie_copies, run_land_tied_copies;
