// The CPU engine: runs a launch a warp at a time on all cores, and sends what the checks find.
// The caller keeps two calls from running at once. What it cannot run ends the process, by name.
#pragma once

#include "model/launch.h"

typedef struct CpuRun CpuRun;

// Decodes the kernel on first use. The program's variables must have their addresses by then.
const KernelTraits *cpu_kernel_traits(const PtxProgram *program, const PtxFunction *kernel);

// `launch` must outlive the run. Its shape and shared memory have been found valid.
CpuRun *cpu_begin(const Launch *launch);

// Runs until the launch ends or is stuck. A stuck one can be set aside while others run, and
// advanced again later.
LaunchState cpu_advance(CpuRun *run);
// While time is held, a wait with a timeout for a flag that others could set is stuck, and does not
// expire.
void cpu_hold_time(CpuRun *run, bool is_held);
// From the next advance on, the launch runs on one thread, and first shows each access to global
// memory to the observer, except floating-point sums. If that returns false, the launch is stuck
// there until it is advanced again. NULL ends this.
typedef bool Observer(void *context, const Touch *touch);
void cpu_observe(CpuRun *run, Observer *observer, void *context);
// Whether the last advance changed memory, which may free another launch.
bool cpu_has_moved(const CpuRun *run);

// What a stuck launch has touched so far.
LaunchOutcome cpu_outcome_so_far(CpuRun *run);
// Reports a stuck launch as a deadlock, and seeks a repair.
void cpu_give_up(CpuRun *run);
LaunchOutcome cpu_end(CpuRun *run); // and frees the run

// Replays part of a launch that has ended, on memory as it is now, and sends a profile.
void cpu_profile(const Launch *launch, FetchQuestion question);

// Writes out what kernels have printed. CUDA does so when the host waits or launches.
void cpu_flush_output(void);

// How many threads the engine has added to the process.
uint32_t cpu_helper_threads(void);
