// Edits to a kernel's indices: a bounds check, an exclusive bound, and 64-bit arithmetic. Like the
// builders of edit.h, each adds nothing where it cannot be written safely.
#pragma once

#include "report/edit/edit.h"
#include "report/infer/indexing.h"

// Subscript `number` of a[i, j], or all that is between the brackets of a[i].
Span subscript_of(Span subscripts, uint32_t number);

// A bounds check in the names that the kernel has.
typedef struct {
    const char *passes, *fails; // "i < n" and "i >= n"; NULL if the kernel lacks some name
    const Statement *kernel;
    const Statement *after; // where the indices have been set; NULL for the kernel's start
    bool has_place;         // each index is set once, before the access, by the kernel itself
    // A guard around the access alone would leave this shared array or variable unset; or NULL.
    const char *filled;
    bool fills_shared;
    Span load, value; // with `filled`: the access, and the assigned value that holds it
} BoundsCheck;

// Keeps the position along each axis below its count. An axis with a count of 0 needs no check.
// `array` is as the access sees it.
BoundsCheck bounds_check_for(const Incident *incident, const Array *array, const Indexing *indexing,
                             const uint64_t counts[AXES]);
// Makes the threads that fail the check return, which is safe only if no others wait for them
// or read what they put in shared memory.
bool edit_bounds_check(Edit **edits, const BoundsCheck *check, const Indexing *indexing);

// Whether an integer argument of the launch has this value.
bool launch_has_argument(const LaunchFacts *launch, uint64_t lowest, uint64_t highest);

// The < for a <=, or the >= for a >.
const char *exclusive_form(const Token *comparison);
bool edit_exclude_bound(Edit **edits, Span code, const Token *comparison);

// Makes the products in the index of an access 64 bits wide.
bool edit_widen_index(Edit **edits, const Array *array, const Spot *access);
// Computes the only product on a line in 64 bits.
bool edit_widen_product(Edit **edits, Point line);
