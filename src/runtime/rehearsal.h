// Tests the GPU engine where there is no GPU: the CPU engine runs the rewritten PTX with its own
// checks off, and so every finding of a launch comes from the GPU engine.
#pragma once

#include "cpu/cpu.h"

typedef struct Rehearsal Rehearsal;

// Replaces `*launch` by that of the rewritten kernel. NULL if it has none, and runs unchecked.
Rehearsal *rehearsal_begin(const Launch **launch);
LaunchState rehearsal_advance(CpuRun *run);
// Takes the CPU engine's outcome, and gives the GPU engine's.
LaunchOutcome rehearsal_end(Rehearsal *rehearsal, LaunchOutcome outcome);
