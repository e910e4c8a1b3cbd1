// Two accesses that a lock or a flag happened to order in this run may race in another. So the
// first launch in which only flags order a pair of instructions is replayed in other thread orders,
// with race detection on. Whatever that finds can really happen.
#pragma once

#include "cpu/exec/run.h"

// A thread has synchronized through a flag that is not a barrier's.
void reorder_note_flag(CpuRun *run);
// Only flags order these two accesses. `earlier` is an index into the kernel's accesses.
void reorder_note_pair(CpuRun *run, uint32_t earlier, const Op *later);

// For a launch that has ended, after `seconds` of CPU time.
void reorder_launch(CpuRun *run, double seconds);
