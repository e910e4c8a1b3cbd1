// The threads' stacks. A word of local memory is a slot, so a frame is the same range of slots for
// every lane. A call that is not inlined takes a new level of slots.
#pragma once

#include "cpu/check/taint.h"

// The frame that the high word of an address names, or NULL.
const LocalFrame *local_frame_named(const Kernel *kernel, Word high);

// The same, for an address that may be far out of bounds.
static inline const LocalFrame *local_frame_near(const Kernel *kernel, Word high)
{
    return local_frame_named(kernel, high >> FRAME_SHIFT << FRAME_SHIFT | HIGH_SLACK);
}

// Of an operation at the frame's own depth of calls.
static inline bool local_has_returned(const LocalFrame *frame, const Op *op)
{
    return frame->may_be_outlived && !site_is_within(op->site, frame->function);
}

// Adds the call depth to the high word of a frame's address.
Handler run_name_frame;
// Marks the frame as uninitialized, or with `mode` set, as initialized.
Handler run_open_frame;

// A call goes to the callee that `label` numbers, or that its inputs point to. The callee then
// saves its registers on entering, and restores them on leaving.
Handler run_call, run_call_pointer, run_enter, run_leave;

// The local-memory cases of serve() and access_peek() in access.c.
LaneMask local_serve(Warp *warp, const Op *op, LaneMask lanes, uint64_t address);
bool local_peek(Warp *warp, const Op *op, uint32_t lane, uint64_t address, uint8_t *byte,
                Poison *poison);
// Propagates the poison of a stack load that was turned into a move.
void local_load_poison(Warp *warp, const Op *op);
