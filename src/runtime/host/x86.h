// What a page fault does not tell about the host's instruction.
#pragma once

#include "base/base.h"

// How many bytes it accesses. It knows the moves and the floating-point arithmetic that compilers
// and memcpy use on arrays, and says 1 for any other.
uint32_t x86_access_size(const void *instruction);
