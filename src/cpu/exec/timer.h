// The device's clocks. Time passes only when it is looked at, and ever faster, so that a busy wait
// is soon over and a run repeats. A cycle is a nanosecond.
//
// The waits of libcu++ look at the clock, to back off or to give up. Their time stands still while
// nothing else happens, so that they are seen to repeat like any other.
#pragma once

#include "cpu/exec/run.h"

typedef struct {
    uint64_t start, cycles;
    uint64_t generation; // the run's, at the latest look
    uint32_t idle_looks; // since that changed
} Timer;

// Its mode is set where timer_is_in_wait().
Handler run_clock;
bool timer_is_in_wait(const Site *site);

bool timer_stands_still(const Block *block);
// For when every block is stuck: brings the time limits nearer. False once any must have expired.
bool timer_skip_ahead(Worker *worker, uint64_t generation);
