// The race rule, for both engines: which two accesses need an order, and how barriers give one.
// It is compiled for the device too, and so includes nothing of the project's but the strengths.
#pragma once

#include "finding/strength.h"

#include <stdbool.h>

#ifdef __CUDACC__
#define RULE static inline __device__
#else
#define RULE static inline
#endif

// From the mildest to the worst.
typedef enum {
    CONFLICT_NONE,
    CONFLICT_PEEK,       // a volatile read that may be meant to come at any time
    CONFLICT_VOLATILE,   // volatile stands in for a barrier
    CONFLICT_SAME_VALUE, // two writes of one value
    CONFLICT_UNFENCED,   // ordered, had the later thread fenced after it saw the flag
    CONFLICT_RACE,
} Conflict;

// What it means when nothing orders two accesses to the same byte, of which one is a write.
RULE Conflict conflict_between(Strength a, Strength b, bool same_block)
{
    if (a == STRENGTH_PLAIN || b == STRENGTH_PLAIN)
        return CONFLICT_RACE;
    if (!same_block && (a == STRENGTH_BLOCK_ATOMIC || b == STRENGTH_BLOCK_ATOMIC))
        return CONFLICT_RACE;
    if (a != STRENGTH_VOLATILE && b != STRENGTH_VOLATILE)
        return CONFLICT_NONE;
    // A volatile word is a flag to whoever polls, swaps or exchanges it, and to nobody else.
    Strength other = a == STRENGTH_VOLATILE ? b : a;
    if (other == STRENGTH_PEEK || other == STRENGTH_ACCUMULATION)
        return CONFLICT_PEEK;
    return other == STRENGTH_VOLATILE ? CONFLICT_VOLATILE : CONFLICT_NONE;
}

// What that conflict comes to where both are writes. The later one may be the second half of a
// volatile update, or may write the value that was there.
RULE Conflict conflict_of_writes(Conflict conflict, Strength a, Strength b, bool updates,
                                 bool is_same)
{
    if (updates || a == STRENGTH_ACCUMULATION || b == STRENGTH_ACCUMULATION)
        return CONFLICT_RACE;
    return a < STRENGTH_POLL && b < STRENGTH_POLL && is_same ? CONFLICT_SAME_VALUE : conflict;
}

typedef enum {
    ORDER_NONE,
    ORDER_UNFENCED,   // the thread saw a flag that would order it, but has not fenced since
    ORDER_FOR_THREAD, // it lies in this thread's past
    ORDER_FOR_BLOCK,  // and in that of all the block's threads
} Order;

// How an earlier access by a thread of the same block stands to what a thread does now.
RULE Order order_in_block(unsigned earlier, unsigned later, bool barrier_since,
                          bool warp_sync_since)
{
    if (barrier_since)
        return ORDER_FOR_BLOCK;
    return earlier == later || (earlier / 32 == later / 32 && warp_sync_since) ? ORDER_FOR_THREAD
                                                                               : ORDER_NONE;
}
