// Kernels on several devices that synchronize in rounds, through flags. A footprint cannot tell one
// round from the next, so such a launch is paused before it sets a flag, and the others run.
// Nothing can be ordered after what it has done since its last flag, so any conflict with that is a
// data race.
#pragma once

#include "cpu/cpu.h"
#include "runtime/hazards/footprint.h"

typedef struct Rounds Rounds;

// NULL for any other launch, and after the first few of its kernel.
Rounds *rounds_begin(Work *work, const Launch *launch, CpuRun *run);
// Before each advance. False if it is to stay paused, since no other has run and `is_patient`.
bool rounds_let_advance(Rounds *rounds, bool is_patient);
bool rounds_is_paused(const Rounds *rounds);
// A read may stand before a signal in the code, and yet have come after the last one that was made.
// This corrects the timing of such touches.
void rounds_end(Rounds *rounds, Touch *touches);
