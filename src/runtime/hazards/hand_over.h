// The order that flags give between a launch and work in other streams. A flag orders nothing
// unless a kernel looks at it, and then only what comes before the signal with what comes after the
// look.
#pragma once

#include "runtime/hazards/history.h"

typedef struct {
    StreamClock after_waits; // what the work's accesses come after, if they follow its waits
    StreamClock after_end;   // the part of that which it has really waited for
    Moment *waiters; // stb_ds array: launches that have waited for this one, and ended first
} HandOvers;

HandOvers hand_overs_find(const Footprint *footprint);
// `later` is an access by the work, and `earlier` one by work that ended before it.
bool hand_overs_order(const HandOvers *hand_overs, Access earlier, Access later);
// Passes on to the work's stream what it has waited for, and frees the arrays.
void hand_overs_conclude(HandOvers *hand_overs, const Footprint *footprint);

// Adds what a thread comes after once it has seen a signal made at that moment.
void hand_over_learn(StreamClock *clock, Moment signal);
