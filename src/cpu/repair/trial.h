// A trial: one replay, with a changed kernel and with all checks for races on.
#pragma once

#include "cpu/repair/fault.h"
#include "cpu/replay/replay.h"
#include "ir/amend.h"

// The blocks that a trial runs.
typedef struct {
    uint64_t first, count;
    bool is_halved; // the launch's one block runs as two
} Sample;

typedef struct Trial {
    Fault *faults;     // stb_ds array
    uint64_t absences; // barriers that some threads had exited before
    bool has_ended, has_deadlocked;
    double seconds;
} Trial;

// What all the trials for one launch share.
typedef struct {
    CpuRun *original;
    Allocation *counter; // for grid barriers
    double seconds;      // that one replay may take
} TrialRig;

// `changes` is an stb_ds array. Free the result's `faults`.
Trial trial_run(TrialRig *rig, const Amendment **changes, Sample sample);
// The same in several orders. It has not ended if they give different results.
Trial trial_run_in_all_orders(TrialRig *rig, const Amendment **changes, Sample sample);
void trial_rig_release(TrialRig *rig);
