// Finds out whether any result can depend on a racing load. Comparing two orders cannot show that,
// since equal values hide a race. So a first replay finds the words on which the load races, and a
// second tracks the values read from those words, as if they were uninitialized.
#pragma once

#include "cpu/replay/replay.h"

// The milder cause for the load's races if they can affect no result; else CAUSE_COUNT.
Cause audit_load(CpuRun *run, const Op *load, double *seconds_left);

// --- For the engine, while such a replay runs

// The lanes of an access to check for races.
LaneMask audit_access(Warp *warp, const Op *op, const MemoryWindow *window,
                      const LaneOffsets *where);
// True if the audit has handled the race, which is then not reported.
bool audit_race(Warp *warp, const Op *op, const MemoryWindow *window, const Access *access,
                Stamp earlier);
// These lanes have shuffled or voted together.
void audit_collective(Warp *warp, LaneMask lanes);
// A value from the racing load has been used in a way that matters.
void audit_use(Warp *warp);
