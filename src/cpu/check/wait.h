// Serves a wait with the earliest phase of its flag that would have had the same effect; see
// model/race/signal.h.
//
// That is an order which a GPU could have taken: the thread polled sooner, and was then slow. So a
// phase must not have ended before the warp's last atomic or volatile access, nor before that of a
// warp which it has met at a barrier since.
#pragma once

#include "cpu/exec/warp.h"
#include "model/race/signal.h"

// For a lane whose wait has just read the flag's present value. NULL if no earlier phase will do.
const Phase *wait_find_phase(Warp *warp, const Op *op, uint32_t lane, const Signal *signal);
// Gives the lane the value of that phase.
void wait_serve(Warp *warp, const Op *op, uint32_t lane, const Phase *phase);
