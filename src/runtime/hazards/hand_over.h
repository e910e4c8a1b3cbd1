// The order that flags give between a launch and work in other streams. A flag orders nothing
// unless a kernel reads it, and then only what precedes the write before what follows the read.
#pragma once

#include "runtime/hazards/history.h"

typedef struct {
    StreamClock after_waits; // what precedes those of the work's accesses that follow its waits
    StreamClock after_end;   // the part of that which precedes the stream's later work too
    Moment *waiters;         // stb_ds array: launches that waited for this work, and ended first
} HandOvers;

typedef enum { HANDED_NOT, HANDED_TO_LATER, HANDED_TO_EARLIER } HandOverOrder;

HandOvers hand_overs_find(const Footprint *footprint);
// `later` is an access by this work, and `earlier` an access by work that ended before it.
HandOverOrder hand_overs_order(const HandOvers *hand_overs, Access earlier, Access later);
// Joins what the work waited for into its stream's clock, and frees the arrays.
void hand_overs_conclude(HandOvers *hand_overs, const Footprint *footprint);

// Joins into `clock` all that precedes a thread that has seen a flag set at that moment.
void hand_over_learn(StreamClock *clock, Moment signal);
