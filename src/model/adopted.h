// The allocations that a real driver has placed, by address. Safe to call from any thread.
#pragma once

#include "model/allocation.h"

// The bytes that are allocated beyond each, so that its end is not the start of the next. There is
// more beyond device memory, for an array whose size was given in elements.
enum { ADOPTED_MARGIN = 1024 };

static inline uint64_t adopted_device_margin(uint64_t size)
{
    return ADOPTED_MARGIN + 16 * MIN(size, 4096);
}

void adopted_add(Allocation *allocation); // it must overlap none
void adopted_remove(const Allocation *allocation);

// Each may be a freed one, or NULL.
Allocation *adopted_at(uint64_t address);
Allocation *adopted_overlapping(uint64_t address, uint64_t size);
Allocation *adopted_closest(uint64_t address);
Allocation *
adopted_nearest(uint64_t address); // whose margin, or the header that malloc would have, holds it

uint64_t adopted_distance(const Allocation *allocation, uint64_t address);
