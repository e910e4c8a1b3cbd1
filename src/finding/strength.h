// What an access promises to the threads that make others at the same time.
#pragma once

typedef enum {
    STRENGTH_PLAIN,
    STRENGTH_VOLATILE,
    STRENGTH_PEEK,         // a volatile read that decides a branch, but that no loop waits on
    STRENGTH_POLL,         // a volatile read that a loop waits on
    STRENGTH_BLOCK_ATOMIC, // atomic among the threads of its block only
    STRENGTH_ATOMIC,
    STRENGTH_ACCUMULATION, // an atomic that combines its operand with the word, and is no wait
    STRENGTH_COUNT,
} Strength;
