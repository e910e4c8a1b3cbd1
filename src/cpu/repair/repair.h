// Seeks the smallest change to a kernel that removes the races and divergent barriers which a
// launch was the first to show, by replaying the launch with each change that might. A launch that
// has deadlocked is tried too, since such a race may be the reason.
#pragma once

#include "cpu/repair/fault.h"

// Sends the result for each suspect.
void repair_suspects(CpuRun *run);
