// One access, as the shadow remembers it, and the rule for which two accesses need an order.
#pragma once

#include "finding/finding.h"

enum { WARP_SIZE = 32, MAX_WARPS = 32, MAX_THREADS = WARP_SIZE * MAX_WARPS };

// A stretch of a block's run with no synchronisation in it. Times rise within a block, and no two
// blocks of a launch share one, so a time also names its block. See order.h.
typedef uint32_t Time;

// From the top: time (32 bits), instruction (18), strength (3), whether it wrote (1), thread (10).
// Zero is no access.
typedef uint64_t Stamp;

enum {
    STAMP_THREAD = MAX_THREADS - 1,
    STAMP_WRITES = MAX_THREADS,
    STAMP_STRENGTH_SHIFT = 11,
    STAMP_INSTRUCTION_SHIFT = 14,
    STAMP_INSTRUCTIONS = 1 << 18,
};

static inline Stamp stamp_new(Time time, uint32_t instruction, Strength strength, bool writes,
                              uint32_t thread)
{
    return (Stamp)time << 32 | instruction << STAMP_INSTRUCTION_SHIFT |
           (uint32_t)strength << STAMP_STRENGTH_SHIFT | (writes ? STAMP_WRITES : 0) | thread;
}

static inline Time stamp_time(Stamp stamp)
{
    return (Time)(stamp >> 32);
}

static inline uint32_t stamp_instruction(Stamp stamp)
{
    return (uint32_t)stamp >> STAMP_INSTRUCTION_SHIFT;
}

static inline Strength stamp_strength(Stamp stamp)
{
    return (Strength)(stamp >> STAMP_STRENGTH_SHIFT & 7);
}

static inline bool stamp_writes(Stamp stamp)
{
    return stamp & STAMP_WRITES;
}

static inline uint32_t stamp_thread(Stamp stamp)
{
    return stamp & STAMP_THREAD;
}

// From the mildest to the worst.
typedef enum {
    CONFLICT_NONE,
    CONFLICT_VOLATILE,   // volatile stands in for a barrier
    CONFLICT_SAME_VALUE, // two writes of one value
    CONFLICT_UNFENCED,   // ordered, had the later thread fenced after it saw the flag
    CONFLICT_RACE,
} Conflict;

// What it means when nothing orders two accesses to the same byte, of which one is a write.
static inline Conflict conflict_between(Strength a, Strength b, bool same_block)
{
    if (a == STRENGTH_PLAIN || b == STRENGTH_PLAIN)
        return CONFLICT_RACE;
    if (!same_block && (a == STRENGTH_BLOCK_ATOMIC || b == STRENGTH_BLOCK_ATOMIC))
        return CONFLICT_RACE;
    return a == STRENGTH_VOLATILE && b == STRENGTH_VOLATILE ? CONFLICT_VOLATILE : CONFLICT_NONE;
}
