// Pointers to local variables that leave their thread. The same address means another variable in
// each thread, so whose it is gets noted where the pointer is stored. Another thread that loads it
// gets an address in SPACE_FOREIGN, which is reported if it is used. The owner's is never changed.
#pragma once

#include "cpu/exec/warp.h"

// The inputs of both are an address, and the high word of the value that was stored or loaded
// there.
Handler run_publish_pointer, run_receive_pointer;
// The inputs are the word that a shuffle gave, and the lane that it came from.
Handler run_receive_shuffled;

// For an address in SPACE_FOREIGN, or a local one in none of the kernel's frames.
LaneMask local_pointers_blame(Warp *warp, const Op *op, uint32_t lane, uint64_t address);
