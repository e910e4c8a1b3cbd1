// Protects pages of host-visible memory while work that the host has not waited for is using them.
//
// A correct program must not notice. It never touches a page that is wholly off limits, but it may
// touch a mixed one, of which only part is. There its instructions are let through one at a time,
// and the page is opened before any system call, which would fail on it.
#pragma once

#include "model/allocation.h"

#include <ucontext.h>

// Brings the pages of a range in line with the allocation's footprints.
void guard_update(Allocation *allocation, ByteRange range);

// Leaves the whole allocation open, until work next touches it.
void guard_lift(Allocation *allocation);

// Whether a read of this byte by the host would be noticed.
bool guard_sees_reads(const Allocation *allocation, uint64_t offset);
// Whether mixed pages may still be protected for the sake of a delay.
bool guard_has_turns_to_spare(void);

// Opens the page for the one instruction that has faulted on it. The second call sets that going,
// and makes the first if it has not been made.
bool guard_open_for_instruction(Allocation *allocation, uint64_t offset);
void guard_let_through(Allocation *allocation, uint64_t offset, ucontext_t *context);
void guard_open_mixed_pages(void);

// Registered memory on the CPU, and managed memory on a GPU, have no second mapping, and so are
// opened while work runs.
bool guard_stops_device(void);
void guard_suspend(void);
void guard_resume(void);
