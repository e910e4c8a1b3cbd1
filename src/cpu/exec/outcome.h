// Sums up what a launch has touched, for the checks between launches, copies and the host.
#pragma once

#include "cpu/exec/run.h"

// With one worker left.
LaunchOutcome outcome_of_run(CpuRun *run);
