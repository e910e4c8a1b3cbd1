// Lets a wait read the earliest phase of its flag that has the same effect as the current value;
// see model/race/signal.h.
//
// A GPU could have run in that order: the thread polled sooner, and was then slow. So the phase
// must not have ended before the warp's last atomic or volatile access, nor before that of any warp
// that it has since synchronized with at a barrier.
#pragma once

#include "cpu/exec/warp.h"
#include "model/race/signal.h"

// For a lane whose wait has just read the flag's present value. NULL if no earlier phase will do.
const Phase *wait_find_phase(Warp *warp, const Op *op, uint32_t lane, const Signal *signal);
// Gives the lane the value of that phase.
void wait_serve(Warp *warp, const Op *op, uint32_t lane, const Phase *phase);
