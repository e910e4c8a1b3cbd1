// Protects pages of host-visible memory while work that the host has not waited for is using them.
//
// A correct program must not notice. It never touches a page that is wholly in use, but it may
// touch a mixed page, of which only part is in use. Such accesses are single-stepped, and the page
// is opened (unprotected) before any system call, which would fail on a protected page. The same
// holds for the pages that host/watchpoint.h asks for.
#pragma once

#include "model/allocation.h"

#include <ucontext.h>

// Brings the pages of a range in line with the allocation's footprints.
void guard_update(Allocation *allocation, ByteRange range);

// Leaves the whole allocation open, until work next touches it.
void guard_lift(Allocation *allocation);

// Whether a read of this byte by the host would be noticed.
bool guard_sees_reads(const Allocation *allocation, uint64_t offset);
// Whether enough of the budget for mixed pages is left to delay work; see delay.h.
bool guard_has_spare_budget(void);

// Opens the page for the one instruction that has faulted on it. guard_let_through() single-steps
// that instruction, and first opens the page if that has not been done.
bool guard_open_for_instruction(Allocation *allocation, uint64_t offset);
void guard_let_through(Allocation *allocation, uint64_t offset, ucontext_t *context);
void guard_open_mixed_pages(void);
// Opens those in a range that a system call is about to access.
void guard_open_for_call(Allocation *allocation, ByteRange range);

// Registered memory on the CPU, and managed memory on a GPU, have no second mapping, and so are
// opened while work runs.
bool guard_stops_device(void);
void guard_suspend(void);
void guard_resume(void);
