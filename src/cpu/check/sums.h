// Shows that floating-point atomics give another result in another order. In a kernel's first
// launch, the terms of a few sums are kept, and are then added again as other schedules would.
#pragma once

#include "cpu/memory/window.h"

// NULL unless this launch is to be looked at.
Sums *sums_begin(const CpuRun *run);
// Before an atomic, with its window locked.
void sums_observe(const Warp *warp, const Op *op, const MemoryWindow *window,
                  const LaneOffsets *where);
// Sends the remark, if any order gave another sum, and frees run->sums.
void sums_end(CpuRun *run);
