// A sweep is a warp's plain access at evenly spaced addresses, as to one member of an array of
// structs. While each lane stays within a slice of memory that is its own, nothing can race, so a
// shadow only lists the sweeps. It stamps its cells from that list if another access ever comes.
#pragma once

#include "model/race/order.h"

typedef struct {
    Stamp stamp;   // of lane 0
    int32_t start; // the offset for lane 0, which may be absent and out of range
    uint16_t stride;
    uint8_t size;
    LaneMask lanes;
} Sweep;

typedef struct Sweeps {
    uint32_t count, capacity;
    int32_t others_end; // all sweeps but those of the latest warp lie before this offset
    int32_t end;        // and all sweeps before this one
    int32_t low, high;  // lane 0's slice in the latest warp
    Sweep at[];
} Sweeps;

// False, with nothing changed, unless the sweep surely touches no byte of another thread's.
bool sweeps_add(Sweeps **sweeps, const BlockOrder *order, Sweep sweep);
void sweeps_free(Sweeps *sweeps); // may be NULL
