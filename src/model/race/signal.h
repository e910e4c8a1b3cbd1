// What the flag at one address carries to the threads that read it, and what it carried before.
//
// A slow waiter that sees a barrier's next phase would take in that phase's arrivals too, and so
// be ordered by luck. A flag therefore keeps the value and the signal with which each of its phases
// ended, and a wait is served by the earliest that it could have seen. A phase ends where a store
// replaces the flag, or where an update comes from a thread that knows all that the flag carries.
#pragma once

#include "model/race/order.h"

typedef struct Signal Signal;

typedef struct {
    uint64_t number; // Timeline.phases_ended, once it had ended
    uint64_t value;
    uint32_t size; // of the value, in bytes
    Signal *signal;
} Phase;

// An atomic or volatile write.
typedef struct {
    uint32_t thread;
    Scope scope;
    bool releases;
    bool replaces;     // it is no read-modify-write, so it keeps only its own thread's last release
    bool begins_phase; // for certain, as the first arrival at an mbarrier does
    uint32_t size;     // of `old_value`; 0 if no wait could want that
    uint64_t old_value;
} FlagWrite;

void signal_read(BlockOrder *order, uint32_t thread, const Signal *signal, Scope scope,
                 bool acquires);
void signal_write(BlockOrder *order, Signal **signal, FlagWrite write);
void signal_clear(Signal **signal);

// Some of the flag's earlier phases, oldest first, as an stb_ds array.
const Phase *signal_phases(const Signal *signal);
// Adds what it carries to readers in other blocks.
void signal_add_to(Clock **clock, const Signal *signal);
