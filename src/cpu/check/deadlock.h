// Tells when a block will never go on, and says where its threads are.
#pragma once

#include "cpu/exec/block.h"

// Called after each slice. True once the block is in a state that it was in before, with nothing
// changed outside it since.
bool deadlock_repeats(Block *block);

// Reports stuck blocks, and abandons the launch.
void deadlock_report(CpuRun *run, Block *const *blocks, size_t count);

// A CAUSE_STILL_RUNNING.
Finding *deadlock_position(const Block *block);
// The same, for a launch whose blocks are all stuck, and with its first worker.
void deadlock_report_stuck(CpuRun *run);
