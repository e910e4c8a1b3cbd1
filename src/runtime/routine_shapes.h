// The bytes that a routine's operands take.
#pragma once

#include "runtime/routine.h"

// Where one operand of one item lies. It has no allocation if it is on the host, or not used.
typedef struct {
    Allocation *allocation;
    uint64_t offset;
    OperandUse use;
} Location;

// Both add to an stb_ds array, and merge with its last touch where they can.
void routine_add_touch(Touch **touches, Touch touch);
void routine_add_touches(Touch **touches, const RoutineOperand *operand, Location location,
                         TouchKind kind);

typedef struct {
    const Location *result, *other;
    uint64_t offset; // of a byte that both have
} Overlap;

// Whether a result shares an element with another operand, or with another item's.
// `locations` is an stb_ds array, item by item.
bool routine_find_overlap(const Routine *routine, const Location *locations, Overlap *found);
