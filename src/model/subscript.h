// A subscript of a Numba array, such as image[y, x + 1]. PTX has only the address that comes of it,
// so python/warpcheck_hooks/numba_indices.py puts an instruction of warpcheck's own before it:
//
//     subscript %name, role, element size, indexed axes, signed axes, data, {index, extent,
//     stride}...
//
// `data` is an address, or a symbol. It has no effect on the kernel. Each engine checks its
// indices, and reports through this file.
#pragma once

#include "model/launch.h"

// The operands from `data` on differ between threads. Each is a 64-bit value.
enum { SUBSCRIPT_DATA = 5, VALUES_PER_AXIS = 3 };
enum { SUBSCRIPT_MAX_VALUES = 1 + VALUES_PER_AXIS * SUBSCRIPT_MAX_RANK };

typedef struct {
    const char *name; // may be empty
    Role role;
    uint32_t element_size, rank;
    // A bit for each axis:
    uint8_t indexed;           // it is given an integer, and not a slice
    uint8_t checked;           // and that is not a constant within a constant extent
    uint8_t wrapping;          // a negative index counts from the end
    uint8_t varying;           // it wraps, and its index may differ between threads
    bool is_derived;           // as in SubscriptFacts
    int32_t parameter;         // that `data` derives from, or NO_PARAMETER
    const PtxVariable *shared; // the array that `data` lies in, at `shared_offset`; or NULL
    int64_t shared_offset;
    const Site *site;
} Subscript;

// What one thread's values make of a subscript.
typedef struct {
    uint8_t outside; // the axes whose index is out of bounds
    uint8_t wrapped; // the varying axes whose index is negative
    uint64_t address;
} SubscriptVerdict;

SubscriptVerdict subscript_judge(const Subscript *subscript, const int64_t *values);

// The same for all unrolled copies of a subscript.
uint64_t subscript_key(const Subscript *subscript, Cause cause);

// A CAUSE_INDEX_OUTSIDE or else a CAUSE_INDEX_WRAPS, without its launch.
Finding *subscript_finding(const Subscript *subscript, const int64_t *values, const Launch *launch,
                           uint32_t block, uint32_t thread);
