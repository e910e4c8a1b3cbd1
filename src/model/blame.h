// Classifies an address that belongs to no allocation, and decides whether the program is to blame.
#pragma once

#include "finding/kinds.h"

#include <stdint.h>

// CAUSE_HOST_POINTER, CAUSE_NULL_POINTER or CAUSE_WILD_POINTER. It makes a system call.
Cause blame_stray_pointer(uint64_t address);

// Notes that warpcheck refused an allocation that a real GPU could have made.
void blame_note_refusal(void);
// For a null pointer in use: ends the run as unchecked if it may come from such a refusal.
void blame_mind_null_pointer(void);
