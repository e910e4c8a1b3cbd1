// The main thread's stack gets the pattern too, so that a local variable which nothing has written
// stays uninitialized when it is uploaded. What an earlier call has left there counts as written.
#pragma once

#include "finding/finding.h"

// After a CUDA call: fills what that call has used again.
void stack_refill(void);

// The parts of a range that nothing has written, as an stb_ds array of offsets from `address`.
ByteRange *stack_find_gaps(uint64_t address, uint64_t size);
