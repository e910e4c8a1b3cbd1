// The data race rule, for both engines: which pairs of accesses conflict, and how barriers order
// them. It is also compiled for the device, so its only project include is strength.h.
#pragma once

#include "finding/strength.h"

#include <stdbool.h>

#ifdef __CUDACC__
#define RULE static inline __device__
#else
#define RULE static inline
#endif

// A strength and a scope, in the three bits that shadow memory has for them. Within one launch, the
// rule needs to know of a scope only whether it is narrower than the device.
typedef unsigned Atomicity;
enum { ATOMIC_IN_BLOCK = STRENGTH_COUNT, ATOMIC_IN_CLUSTER, ATOMICITY_COUNT };

RULE Atomicity atomicity_of(Strength strength, Scope scope)
{
    return strength == STRENGTH_ATOMIC && scope < SCOPE_DEVICE ? ATOMIC_IN_BLOCK + (Atomicity)scope
                                                               : (Atomicity)strength;
}

RULE Scope atomicity_scope(Atomicity atomicity)
{
    return atomicity < ATOMIC_IN_BLOCK ? SCOPE_DEVICE : (Scope)(atomicity - ATOMIC_IN_BLOCK);
}

// From the mildest to the worst.
typedef enum {
    CONFLICT_NONE,
    CONFLICT_PEEK,       // a volatile read that may be an intentional race
    CONFLICT_VOLATILE,   // volatile is used in place of a barrier
    CONFLICT_SAME_VALUE, // two writes of one value
    CONFLICT_UNFENCED,   // the later thread saw the flag, but lacks the fence after it
    CONFLICT_PROXY,      // ordered, but with no proxy fence before the asynchronous access
    CONFLICT_RACE,
} Conflict;

// Classifies two unordered accesses to the same byte, at least one of which is a write. `apart` is
// the narrowest scope that holds both threads.
RULE Conflict conflict_between(Atomicity a, Atomicity b, Scope apart)
{
    if (a == STRENGTH_PLAIN || b == STRENGTH_PLAIN)
        return CONFLICT_RACE;
    if (atomicity_scope(a) < apart || atomicity_scope(b) < apart)
        return CONFLICT_RACE;
    if (a != STRENGTH_VOLATILE && b != STRENGTH_VOLATILE)
        return CONFLICT_NONE;
    // A volatile word is a valid flag only to an access that polls, swaps or exchanges it.
    Atomicity other = a == STRENGTH_VOLATILE ? b : a;
    if (other == STRENGTH_PEEK || other == STRENGTH_ACCUMULATION)
        return CONFLICT_PEEK;
    return other == STRENGTH_VOLATILE ? CONFLICT_VOLATILE : CONFLICT_NONE;
}

// Refines `conflict` where both accesses write. `updates`: the later is the store of a volatile
// read-modify-write. `is_same`: it writes the value that was already there.
RULE Conflict conflict_of_writes(Conflict conflict, Atomicity a, Atomicity b, bool updates,
                                 bool is_same)
{
    if (updates || a == STRENGTH_ACCUMULATION || b == STRENGTH_ACCUMULATION)
        return CONFLICT_RACE;
    return a < STRENGTH_POLL && b < STRENGTH_POLL && is_same ? CONFLICT_SAME_VALUE : conflict;
}

typedef enum {
    ORDER_NONE,
    ORDER_UNFENCED,   // the thread saw a flag that would order it, but has not fenced since
    ORDER_FOR_THREAD, // it happens before this thread's next access
    ORDER_FOR_BLOCK,  // and before that of every thread in the block
} Order;

// How an earlier access in the same thread block is ordered before a thread's next access.
RULE Order order_in_block(unsigned earlier, unsigned later, bool barrier_since,
                          bool warp_sync_since)
{
    if (barrier_since)
        return ORDER_FOR_BLOCK;
    return earlier == later || (earlier / 32 == later / 32 && warp_sync_since) ? ORDER_FOR_THREAD
                                                                               : ORDER_NONE;
}
