// Shows a launch's accesses to global memory to an observer; see cpu_observe().
#pragma once

#include "cpu/exec/run.h"

// Around an advance, since all launches of a kernel share its operations.
void observe_take_over(CpuRun *run);
void observe_hand_back(CpuRun *run);
