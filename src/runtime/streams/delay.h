// For --schedule: holds work back at random, so that streams overtake each other and the host.
//
// Held work has touched nothing yet, so the host's accesses to memory that the device can reach are
// recorded meanwhile, and checked when the work runs.
#pragma once

#include "runtime/hazards/footprint.h"

// Whether to hold back the launch, copy or fill that is being issued.
bool delay_begin(void);
// A random number below `limit`, which the seed decides.
uint64_t delay_draw(uint64_t limit);
// No work is held any more.
void delay_end(void);
// Whether every page that the host can reach is to be protected.
bool delay_watches_host(void);

void delay_note_host_access(Allocation *allocation, uint64_t offset, TouchKind kind,
                            const void *instruction);
void delay_check_host_accesses(const Footprint *footprint);
