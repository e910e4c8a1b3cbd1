// NaNs and infinities that kernels have left in pinned or managed memory. They reach the host only
// if it reads them, so their words keep their trails after the wait, and watchpoint.h watches them.
#pragma once

#include "model/launch.h"

// The host has waited for the work that wrote the range. Reports what was computed from
// uninitialized values, and counts all but the NaNs and infinities as written.
void not_finite_hand_to_host(Allocation *allocation, ByteRange range, const HostCall *wait);
// Once the pages have been opened for a system call, reads go unseen. Those that the host has not
// overwritten by the end of the allocation's life are then reported at the wait.
void not_finite_note_unwatched(const Allocation *allocation);
void not_finite_check_at_end(Allocation *allocation);

// Drops those that the host has overwritten.
void not_finite_notice(Allocation *allocation);
void not_finite_notice_all(void);

bool not_finite_lies_in(const Allocation *allocation, ByteRange range);
// Reports those in a range that host code reads.
void not_finite_check_read(Allocation *allocation, ByteRange range, const HostStack *stack);
