// Tests the GPU engine where there is no GPU: the CPU engine runs the rewritten PTX with its own
// checks off, and so every finding of a launch comes from the GPU engine.
#pragma once

#include "cpu/cpu.h"

typedef struct GpuEmulation GpuEmulation;

// Replaces `*launch` by the rewritten kernel's. NULL if it cannot be rewritten, and runs unchecked.
GpuEmulation *gpu_emulation_begin(const Launch **launch);
LaunchState gpu_emulation_advance(CpuRun *run);
// Takes the CPU engine's outcome, and gives the GPU engine's.
LaunchOutcome gpu_emulation_end(GpuEmulation *emulation, LaunchOutcome outcome);
