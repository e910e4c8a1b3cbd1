// The device's clocks. Time passes only when a thread reads it, in growing steps, so that a timed
// busy wait ends soon and runs are repeatable. A cycle is a nanosecond.
//
// The waits of libcu++ read the clock, to back off or to time out. It is frozen for them while
// nothing else happens, so that deadlock detection sees their state repeat. Any other polling loop
// may count periods without end, so the clock stops for it only while time is held.
#pragma once

#include "cpu/exec/run.h"

typedef struct {
    uint64_t start, cycles;
    uint64_t generation;       // run_generation() at the latest read of the clock
    uint32_t idle_clock_reads; // reads since the generation changed
} Timer;

enum { CLOCK_IN_WAIT = 1, CLOCK_IN_POLLING_LOOP }; // the modes of its operation
Handler run_clock;
bool timer_is_in_wait(const Site *site);

bool timer_stands_still(const Block *block);
// For when every block is stuck: advances the clock. False once every timeout must have expired.
bool timer_skip_ahead(Worker *worker, uint64_t generation);
