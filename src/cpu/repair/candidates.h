// The changes that might remove a fault, with the most likely and least intrusive first.
#pragma once

#include "cpu/repair/fault.h"
#include "ir/amend.h"

// Changes that are tried together, as an stb_ds array: one alone may bring no progress.
typedef const Amendment **Step;

typedef struct {
    Outline outline;
    bool has_flags, has_waits; // the kernel reads flags, and waits for some in a loop
    // It releases data to other threads. That shows an order which its author means, and which a
    // grid barrier or a compare-and-swap could silently reverse.
    bool has_protocol;
    bool allows_grid_barriers, allows_updates;
    Amendment **made; // stb_ds array of all that the steps refer to
} Proposer;

Proposer proposer_for(const Ir *ir, const Kernel *kernel);
Step *candidates_for(Proposer *proposer, const Fault *fault); // an stb_ds array
void steps_free(Step *steps);
// Whether it is between the two ends of a flag or a lock that is not atomic.
bool is_on_plain_flag(Proposer *proposer, const Fault *fault);
void proposer_release(Proposer *proposer);
