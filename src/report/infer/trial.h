// What came of the repairs that were tried for a mistake.
#pragma once

#include "report/incident.h"

typedef struct {
    CodeChange change;
    Spot spot;   // its line
    Spot waiter; // of a wait for a host call's work: the call that comes after it
} TriedChange;

struct Trials {
    TrialResult result;
    bool is_on_gpu; // where nothing is tried
    bool with_more_blocks, has_absences;
    uint32_t count, kinds, helpful; // as in Repair
    TriedChange *changes;           // stb_ds array, in the order of the source, if they worked
};

// They have worked only if they have for all the records of the mistake.
const Trials *trials_of(const Incident *mistake, Finding **records, bool is_on_gpu);

// The first change of a kind in the repair that worked, or NULL.
const TriedChange *trials_change(const Trials *trials, ChangeKind kind);
// Likewise, one that makes a flag or a lock atomic.
const TriedChange *trials_flag_change(const Trials *trials);
// False if a repair worked without that kind of change, or it was tried and was of no help.
bool trials_allow(const Trials *trials, ChangeKind kind);
// Whether any of its accesses is on the lines from `first` to `last_line`.
bool race_has_lines(const Incident *race, Point first, uint32_t last_line);
// Whether a barrier orders a race's two lines within one round of a loop, so that they meet only
// across rounds. One that is there but does not run would leave a repair between the lines.
bool race_is_across_rounds(const Incident *race);
// Whether the repair that worked needs a barrier for the whole grid.
bool trials_need_grid_barrier(const Trials *trials);
