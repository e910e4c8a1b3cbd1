// A signal is the vector clocks that have been released to a flag, for its readers to acquire.
//
// A slow waiter that sees a barrier's next phase would acquire that phase's arrivals too, and so be
// ordered by luck. A flag therefore keeps the final value and signal of each earlier phase, and a
// wait reads the earliest phase that it could have seen. A phase ends when a store overwrites the
// flag, or when a thread that already knows the whole signal updates it.
#pragma once

#include "model/race/order.h"

typedef struct Signal Signal;

typedef struct {
    uint64_t number; // Timeline.phases_ended, just after this phase ended
    uint64_t value;
    uint32_t size; // of the value, in bytes
    Signal *signal;
} Phase;

// An atomic or volatile write.
typedef struct {
    uint32_t thread;
    ClockScope scope;
    bool releases;
    bool replaces; // a store, so it keeps only its own thread's last release
    uint32_t size; // of `old_value`; 0 if no wait could need that value
    uint64_t old_value;
} FlagWrite;

void signal_read(BlockOrder *order, uint32_t thread, const Signal *signal, ClockScope scope,
                 bool acquires);
void signal_write(BlockOrder *order, Signal **signal, const FlagWrite *write);
void signal_clear(Signal **signal);

// Some of the flag's earlier phases, oldest first, as an stb_ds array.
const Phase *signal_phases(const Signal *signal);
// Joins the signal's device-scope clock into `clock`.
void signal_add_to(Clock **clock, const Signal *signal);
