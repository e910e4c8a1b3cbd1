// What to call an address that belongs to no allocation, and whether the program is to blame.
#pragma once

#include "finding/kinds.h"

#include <stdint.h>

// CAUSE_HOST_POINTER, CAUSE_NULL_POINTER or CAUSE_WILD_POINTER. It makes a system call.
Cause blame_stray_pointer(uint64_t address);

// An allocation that a GPU could have made was refused here.
void blame_note_refusal(void);
// Ends the process, unchecked, if a null pointer that it uses may have come from such a refusal.
void blame_mind_null_pointer(void);
