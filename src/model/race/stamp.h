// One access, as shadow memory records it.
#pragma once

#include "finding/finding.h"
#include "model/race/rule.h"

enum { WARP_SIZE = 32, MAX_WARPS = 32, MAX_THREADS = WARP_SIZE * MAX_WARPS };

// A logical time (epoch): a part of a block's run with no synchronization in it. Times rise within
// a block, and no two blocks of a launch share one, so a time identifies its block. See order.h.
typedef uint32_t Time;

// From the top: time (32 bits), instruction (18), atomicity (3), whether it wrote (1), thread (10).
// Zero is no access.
typedef uint64_t Stamp;

enum {
    STAMP_THREAD = MAX_THREADS - 1,
    STAMP_WRITES = MAX_THREADS,
    STAMP_ATOMICITY_SHIFT = 11,
    STAMP_INSTRUCTION_SHIFT = 14,
    STAMP_INSTRUCTIONS = 1 << 18,
};

static inline Stamp stamp_new(Time time, uint32_t instruction, Atomicity atomicity, bool writes,
                              uint32_t thread)
{
    return (Stamp)time << 32 | instruction << STAMP_INSTRUCTION_SHIFT |
           atomicity << STAMP_ATOMICITY_SHIFT | (writes ? STAMP_WRITES : 0) | thread;
}

static inline Time stamp_time(Stamp stamp)
{
    return (Time)(stamp >> 32);
}

static inline uint32_t stamp_instruction(Stamp stamp)
{
    return (uint32_t)stamp >> STAMP_INSTRUCTION_SHIFT;
}

static inline Atomicity stamp_atomicity(Stamp stamp)
{
    return (Atomicity)(stamp >> STAMP_ATOMICITY_SHIFT & 7);
}

static inline bool stamp_writes(Stamp stamp)
{
    return stamp & STAMP_WRITES;
}

static inline uint32_t stamp_thread(Stamp stamp)
{
    return stamp & STAMP_THREAD;
}
