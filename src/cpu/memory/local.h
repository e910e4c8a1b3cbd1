// The threads' stacks. A word of local memory is a slot, so a frame is the same row of slots for
// every lane. A call in earnest takes a new level of them.
#pragma once

#include "cpu/check/taint.h"

// The frame that the high word of an address names, or NULL.
const LocalFrame *local_frame_named(const Kernel *kernel, Word high);

// Adds the depth of calls to the name of a frame.
Handler run_name_frame;
// Makes the named frame unwritten, or with `mode` set, written.
Handler run_open_frame;

// A call goes to the callee that `label` numbers, or that its inputs point to. The callee then
// saves its registers on entering, and restores them on leaving.
Handler run_call, run_call_pointer, run_enter, run_leave;

// As in access.c.
LaneMask local_serve(Warp *warp, const Op *op, LaneMask lanes, uint64_t address);
bool local_peek(Warp *warp, const Op *op, uint32_t lane, uint64_t address, uint8_t *byte,
                Poison *poison);
// Passes on the poison of a move that was a load.
void local_load_poison(Warp *warp, const Op *op);
