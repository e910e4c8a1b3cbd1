// A block's shared memory lasts only while the block runs. Another block must know that it has
// started. And when it exits, one of its threads must know that each access by another block or
// by an asynchronous operation is over.
#pragma once

#include "cpu/memory/shared.h"

// For such an access, before it is made.
void lifetime_note_access(Warp *warp, const Op *op, const SharedArray *array, LaneMask lanes);
void lifetime_check_exit(Block *block);
void lifetime_forget(Block *block);
