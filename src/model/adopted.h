// The allocations that a real driver has placed, by address. Safe to call from any thread.
#pragma once

#include "model/allocation.h"

// Extra bytes after each allocation, so that its end is not the start of the next. Device memory
// gets more, to catch the overrun of an array whose size was given in elements and not in bytes.
enum { ADOPTED_MARGIN = 1024 };

static inline uint64_t adopted_device_margin(uint64_t size)
{
    return ADOPTED_MARGIN + 16 * MIN(size, 4096);
}

void adopted_add(Allocation *allocation); // it must not overlap any other
void adopted_remove(const Allocation *allocation);

// Each may return a freed allocation, or NULL.
Allocation *adopted_at(uint64_t address);
Allocation *adopted_overlapping(uint64_t address, uint64_t size);
Allocation *adopted_closest(uint64_t address);
// The allocation whose margin holds the address, or whose malloc header would.
Allocation *adopted_nearest(uint64_t address);

uint64_t adopted_distance(const Allocation *allocation, uint64_t address);
