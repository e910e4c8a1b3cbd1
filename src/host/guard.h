// Protects pages of host-visible memory while work that the host has not waited for is using them.
//
// A page is protected only if every one of the allocation's bytes on it is off limits. A correct
// program thus never faults, and none of its system calls fails.
#pragma once

#include "check/allocation.h"

// Brings the pages of a range in line with the allocation's footprints.
void guard_update(Allocation *allocation, ByteRange range);

// Leaves the whole allocation open, until work next touches it.
void guard_lift(Allocation *allocation);

// Registered memory has no second mapping, so it is opened while work runs.
void guard_suspend(void);
void guard_resume(void);
