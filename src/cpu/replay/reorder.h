// Luck is no order: two accesses that a lock or a flag has ordered in this run may race in another.
// So the first launch in which a pair of instructions has no other order is replayed with its
// threads the other way round, and with the race rule on. What is found there can really happen.
#pragma once

#include "cpu/exec/run.h"

// A thread has taken in a signal, and the flag is not that of a barrier.
void reorder_note_flag(CpuRun *run);
// Only flags order the two. `earlier` is a number among the kernel's accesses.
void reorder_note_pair(CpuRun *run, uint32_t earlier, const Op *later);

// For a launch that has ended, after `seconds` of CPU time.
void reorder_launch(CpuRun *run, double seconds);
