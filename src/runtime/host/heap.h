// The program's blocks from malloc and new: where each ends, and what nothing has written in it.
// Safe to call from any thread.
#pragma once

#include "model/allocation.h"

// From now on blocks are recorded. A process that holds no CUDA code never starts.
void heap_start(void);
// Whether it has started, and all fresh blocks get the pattern, as they do not in a script.
bool heap_fills_all(void);

// Describes the recorded block that holds the address, or that ends there. It may have been freed.
// False if there is none.
bool heap_find(uint64_t address, Allocation *block);

// The parts of a range that nothing has written, as an stb_ds array of offsets from `address`.
ByteRange *heap_find_gaps(uint64_t address, uint64_t size);
