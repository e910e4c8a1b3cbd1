// What came of replaying a racing launch in other orders. It follows the race to the command as a
// record of its own, with the race's counter.
#pragma once

#include "finding/kinds.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    ORDER_FORWARDS, // one thread after another
    ORDER_IN_STEP,  // side by side, taking turns at each access
    ORDER_BACKWARDS,
    ORDER_SHUFFLED,
} ThreadOrder;

// The most telling comes first.
typedef enum {
    VERDICT_NONE,          // the record is no proof
    VERDICT_OTHER_RESULT,  // its place is a store, and its memory the byte that ends otherwise
    VERDICT_ABORTS,        // in the second order only
    VERDICT_UNUSED,        // no result can depend on the racing load
    VERDICT_OTHER_READ,    // its place is a load, and its memory what that loaded
    VERDICT_NO_DIFFERENCE, // in any order that was tried
    VERDICT_TOO_LONG,
    VERDICT_TOO_LARGE,
    VERDICT_NO_MEMORY,
    VERDICT_UNREPEATABLE, // it used the device's heap, or waited for other work
} Verdict;

enum { PROOF_BYTES = 8, PROOF_MAX_SAVED = 64 << 20 };

typedef struct {
    Verdict verdict;
    Cause outcome; // what the race comes to, which may be better or worse than it first seemed
    uint32_t orders_tried;
    ThreadOrder orders[2];
    uint8_t bytes[2][PROOF_BYTES]; // the aligned ones around the byte in question, in each order
    uint8_t size;                  // of a value, as the kernel's access has it
    bool is_float, is_mixed;       // mixed: values of several types lie close together
    uint64_t differences;          // how many such values end otherwise, in all
} Proof;
