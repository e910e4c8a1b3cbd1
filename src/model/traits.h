// What can be said of a kernel without running it. ir/ works it out.
#pragma once

#include "finding/finding.h"
#include "ptx/ptx.h"

// What an address may derive from: a bit for each 8-byte word of the arguments, and these.
typedef uint64_t Roots;
enum { ROOT_ARGUMENTS = 61 };
#define ROOT_VARIABLE (1ULL << 61) // a .global or .const one
#define ROOT_PRIVATE (1ULL << 62)  // shared or local memory
#define ROOT_UNKNOWN (1ULL << 63)
#define ARGUMENT_ROOTS (ROOT_VARIABLE - 1)

// The word of the arguments that an address surely derives from, or -1.
static inline int sole_argument(Roots roots)
{
    return __builtin_popcountll(roots) == 1 && roots & ARGUMENT_ROOTS ? __builtin_ctzll(roots) : -1;
}

typedef struct {
    uint8_t bytes; // 0 where there is no operand
    bool is_float;
} OperandType;

// What a call of printf passes, as far as the stores before it show.
typedef struct {
    const Site *site;
    const PtxVariable *format; // if it is constant; else NULL
    OperandType *types;        // stb_ds array
    bool is_exact;             // no optimizer has merged, moved or retyped the stores
} PrintfCall;

// A store or an atomic that may go to global memory.
typedef struct {
    Roots roots;
    uint32_t stride;
    bool is_atomic;
    const Site *site;
} GlobalWrite;

typedef struct {
    uint64_t static_shared, local_bytes;
    Roots written;          // all that its stores and atomics may reach
    bool signals;           // it has an atomic or volatile write that others could wait for
    bool waits;             // for a flag that others could set
    bool waits_beyond_grid; // and not only in grid.sync()
    bool has_fences;        // for the device or the system, so such a write can hand data over
    bool has_system_fences, has_system_atomics;
    bool reaches_peers;     // it can address the shared memory of its cluster's other blocks
    bool has_async_units;   // bulk copies, warpgroup products, or stores that end at an mbarrier
    bool threads_are_alike; // it stores, and never looks at which thread it is
    bool threads_cooperate; // through a barrier or a warp's collective
    GlobalWrite *writes;    // stb_ds array
    // All that its atomics of each scope may reach. Volatile accesses count as system-wide.
    Roots device_wide, system_wide;
    const Site *first_wait;        // of those beyond the grid, or NULL
    const PtxVariable **constants; // stb_ds array: the .const variables that it names
    const PrintfCall **prints;     // stb_ds array
} KernelTraits;
