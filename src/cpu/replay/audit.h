// Finds out whether any result can depend on a racing load. No difference between two orders shows
// that, since equal values hide a race. Two replays do: the first finds the words on which the load
// races, and the second follows what it reads from those, as if that were unwritten.
#pragma once

#include "cpu/replay/replay.h"

// The cause that the load's races come to if they can change nothing; else CAUSE_COUNT.
Cause audit_load(CpuRun *run, const Op *load, double *seconds_left);

// --- For the engine, while such a replay runs

// The lanes of an access that go before the race rule.
LaneMask audit_access(Warp *warp, const Op *op, const MemoryWindow *window, const Reach *reach);
// True if the race is dealt with.
bool audit_race(Warp *warp, const Op *op, const MemoryWindow *window, const Access *access,
                Stamp earlier);
// These lanes have shuffled or voted together.
void audit_collective(Warp *warp, LaneMask lanes);
// A value from the load has come to matter.
void audit_use(Warp *warp);
