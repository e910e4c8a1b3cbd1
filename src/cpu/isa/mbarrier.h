// An mbarrier's 64 bits. From the bottom: the arrivals that are pending (20 bits), those expected
// in each phase (20), the bytes that are outstanding (23, signed), and the parity of the phase.
#pragma once

#include "base/base.h"

enum { MBARRIER_COUNT_BITS = 20, MBARRIER_MOST = (1 << MBARRIER_COUNT_BITS) - 1 };
#define PHASE_BIT (1ULL << 63)

static inline uint32_t mbarrier_pending(uint64_t state)
{
    return state & MBARRIER_MOST;
}

static inline uint32_t mbarrier_count(uint64_t state)
{
    return state >> MBARRIER_COUNT_BITS & MBARRIER_MOST;
}

// An AtomicFunction. The low word of `change` counts arrivals, and its high word adds bytes.
static inline uint64_t mbarrier_update(uint64_t old, uint64_t change, UNUSED uint64_t unused)
{
    uint64_t bytes = (old + (change >> 32 << 2 * MBARRIER_COUNT_BITS)) & ~PHASE_BIT;
    bytes = bytes >> 2 * MBARRIER_COUNT_BITS << 2 * MBARRIER_COUNT_BITS;
    uint32_t pending = mbarrier_pending(old) - MIN((uint32_t)change, mbarrier_pending(old));
    uint64_t kept = (old & PHASE_BIT) | (uint64_t)mbarrier_count(old) << MBARRIER_COUNT_BITS;
    return pending || bytes ? kept | bytes | pending : (kept ^ PHASE_BIT) | mbarrier_count(old);
}

static inline uint64_t mbarrier_update_and_drop(uint64_t old, uint64_t change, uint64_t unused)
{
    uint64_t dropped = MIN((uint32_t)change, mbarrier_count(old));
    return mbarrier_update(old - (dropped << MBARRIER_COUNT_BITS), change, unused);
}
