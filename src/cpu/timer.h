// The device's clocks. Time passes only when it is looked at, and ever faster, so that a busy wait
// is soon over and a run repeats. A cycle is a nanosecond.
//
// A wait that polls a flag may look at the clock as well, to back off or to give up. Its time
// stands still while nothing else happens, so that it is seen to repeat like any other.
#pragma once

#include "cpu/run.h"

// The mode of a look at the clock. It is in a poll if the innermost loop around it reads a flag.
enum { TIMER_OUTSIDE_LOOPS, TIMER_KEEPS_GOING, TIMER_IN_POLL };

typedef struct {
    uint64_t start, cycles;
    uint64_t generation; // the run's, at the latest look
    uint32_t idle_looks; // since that changed
} Timer;

Handler run_clock;

bool timer_stands_still(const Block *block);
// For when every block is stuck: lets any time limit expire. False if that has been tried.
bool timer_skip_ahead(Worker *worker, uint64_t generation);
