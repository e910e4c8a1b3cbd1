// Detects a thread block that can never progress, and reports where its threads are.
#pragma once

#include "cpu/exec/block.h"

// Called after each slice. True once the block is in a state that it was in before, with nothing
// changed outside it since.
bool deadlock_repeats(Block *block);

// Reports stuck blocks, and abandons the launch.
void deadlock_report(CpuRun *run, Block *const *blocks, size_t count);

// A CAUSE_STILL_RUNNING finding that shows where the block's threads are.
Finding *deadlock_position(const Block *block);
// deadlock_report() for all of a stuck launch's blocks, after the helper threads have stopped.
void deadlock_report_stuck(CpuRun *run);
