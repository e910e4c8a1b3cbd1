// An mbarrier's state. Its low word counts the arrivals that are pending. Its high word holds the
// number expected in each phase, with the parity of the phase in its top bit.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PHASE_BIT (1ULL << 63)

static inline bool mbarrier_has_no_arrivals(uint64_t state)
{
    return (uint32_t)state == (state & ~PHASE_BIT) >> 32;
}
