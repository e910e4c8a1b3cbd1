// The addresses of a launch's accesses, as linear forms in the thread's place and the counters of
// loops. They show which arrays the threads divide between them, and so cannot race on.
//
// One thing is assumed: a 32-bit value that a loop counts up or down does not overflow by counting.
#pragma once

#include "ir/affine/linear.h"
#include "ir/ir.h"

// The part of a kernel that addresses in global memory, and branches, depend on.
typedef struct Slice Slice;

// NULL for a kernel that cannot be followed: one with callees, or a jump into a loop.
Slice *slice_of(const Ir *ir);

// An argument word that points into an allocation.
typedef struct {
    bool is_pointer;
    uint8_t array;   // the first such word for the same allocation
    uint64_t offset; // from a multiple of BASE_UNIT that is the same for all of that array
} PointerArgument;

typedef struct {
    const Launch *launch;
    PointerArgument pointers[ROOT_ARGUMENTS];
} LaunchShape;

// Equal for launches whose addresses differ in no more than where their allocations lie.
uint64_t slice_key(const Slice *slice, const LaunchShape *shape);

typedef struct {
    const Instruction *instruction;
    int array;     // as in PointerArgument; -1 if the address is unknown
    Linear offset; // likewise
    const Fact *facts;
} AffineAccess;

typedef struct {
    Algebra algebra;
    AffineAccess *accesses; // stb_ds array: all to global memory that some thread may make
} Addresses;

// False if that would take too long. Either way, free them with addresses_free().
bool addresses_find(const Slice *slice, const LaunchShape *shape, Addresses *addresses);
void addresses_free(Addresses *addresses);

// Whether two of these accesses can touch the same byte only if one thread makes both.
bool accesses_are_exclusive(Algebra *algebra, const AffineAccess *accesses, size_t count);
