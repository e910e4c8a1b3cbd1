// The result of replaying a launch that has a data race, with its threads in other orders. It is
// sent to the command as a separate record, which has the same counter as the race.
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

// The strongest evidence comes first.
typedef enum {
    VERDICT_NONE,          // the record is not a proof
    VERDICT_OTHER_RESULT,  // the record has a store, and a byte whose final value differs
    VERDICT_ABORTS,        // in the second order only
    VERDICT_UNUSED,        // no result can depend on the racing load
    VERDICT_OTHER_READ,    // the record has a load, and the memory that it read
    VERDICT_NO_DIFFERENCE, // in any order that was tried
    VERDICT_TOO_LONG,
    VERDICT_TOO_LARGE,
    VERDICT_NO_MEMORY,
    VERDICT_UNREPEATABLE, // the launch used the device's heap, or waited for other work
} Verdict;

enum { PROOF_BYTES = 8, PROOF_MAX_SAVED = 64 << 20 };

typedef struct {
    Verdict verdict;
    Cause outcome; // the race's final cause, which may be more or less severe than the first
    uint32_t orders_tried;
    ThreadOrder orders[2];
    uint8_t bytes[2][PROOF_BYTES]; // the aligned word around the byte in question, in each order
    uint8_t size;                  // of a value, by the size of the kernel's access
    bool is_float, is_mixed;       // mixed: values of several types lie close together
    uint64_t differences;          // how many final values differ, in all
} Proof;
