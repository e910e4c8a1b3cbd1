// Summarizes what a launch has accessed, for the race checks between launches, copies and the host.
#pragma once

#include "cpu/exec/run.h"

// Call it after the helper threads have stopped.
LaunchOutcome outcome_of_run(CpuRun *run);
