// What an access promises to the threads that make others at the same time.
#pragma once

typedef enum {
    STRENGTH_PLAIN,
    STRENGTH_VOLATILE,
    STRENGTH_PEEK, // a volatile read that decides a branch, but that no loop waits on
    STRENGTH_POLL, // a volatile read that a loop waits on
    STRENGTH_ATOMIC,
    STRENGTH_ACCUMULATION, // an atomic that combines its operand with the word, and is no wait
    STRENGTH_COUNT,
} Strength;

// The threads among which an atomic is atomic, or for which a fence orders accesses.
typedef enum { SCOPE_BLOCK, SCOPE_CLUSTER, SCOPE_DEVICE, SCOPE_SYSTEM } Scope;
