// What an access means to other launches, to copies and to the host.
#pragma once

#include "model/race/rule.h"

typedef enum {
    TOUCH_READ,     // also a volatile read of data, or a block-scoped atomic read
    TOUCH_WRITE,    // also a block-scoped atomic
    TOUCH_ATOMIC,   // a write that others may make at the same time
    TOUCH_TICKET,   // likewise, and its result is used
    TOUCH_LOCK,     // likewise, and a loop waits for its result
    TOUCH_VOLATILE, // a volatile write, which is a flag only to a reader that polls it
    TOUCH_PEEK,     // an atomic read with no loop around it, which may come at any time
    TOUCH_POLL,     // a read that a loop waits on
    TOUCH_COUNT,
} TouchKind;

// Where an access stands in its kernel's code, relative to flags and waits. Usually zero.
typedef enum {
    TIMING_AFTER_WAIT = 1,    // it may come after a flag has been seen
    TIMING_BEFORE_SIGNAL = 2, // a fence and a flag may come after it
    TIMING_EARLY = 4,         // in a launch that may start early: before griddepcontrol.wait
    TIMING_COUNT = 8,
} Timing;

static inline bool touch_writes(TouchKind kind)
{
    return kind >= TOUCH_WRITE && kind <= TOUCH_VOLATILE;
}

static inline bool touch_signals(TouchKind kind)
{
    return kind >= TOUCH_ATOMIC && kind <= TOUCH_VOLATILE;
}

static inline bool touch_reads_flag(TouchKind kind)
{
    return kind == TOUCH_TICKET || kind == TOUCH_LOCK || kind >= TOUCH_PEEK;
}

RULE TouchKind touch_kind(Atomicity atomicity, bool writes, bool is_used, bool waits)
{
    if (atomicity == STRENGTH_PLAIN || atomicity_scope(atomicity) < SCOPE_DEVICE)
        return writes ? TOUCH_WRITE : TOUCH_READ;
    if (atomicity == STRENGTH_VOLATILE)
        return writes ? TOUCH_VOLATILE : TOUCH_READ;
    if (!writes)
        return waits ? TOUCH_POLL : TOUCH_PEEK;
    return waits ? TOUCH_LOCK : is_used ? TOUCH_TICKET : TOUCH_ATOMIC;
}
