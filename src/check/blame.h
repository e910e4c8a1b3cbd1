// What to call an address that belongs to no allocation.
#pragma once

#include "finding/kinds.h"

#include <stdint.h>

// CAUSE_HOST_POINTER, CAUSE_NULL_POINTER or CAUSE_WILD_POINTER. It makes a system call.
Cause blame_stray_pointer(uint64_t address);
