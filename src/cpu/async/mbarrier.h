// What mbarriers order. A wait acquires what was released in the phases that have ended, and
// nothing of the current one. The counts themselves are in shared memory; see isa/mbarrier.h.
#pragma once

#include "cpu/memory/shared.h"

// A piece of a copy that a schedule holds back until a wait has seen its phase end.
typedef struct {
    uint8_t *place;
    uint8_t size, bytes[16];
    uint32_t phase;
} LatePiece;

typedef struct {
    uint32_t expected, arrived;
    Time last_copy; // of this phase or an earlier one
} PhaseBytes;

// A warp's latest wait that passed.
typedef struct {
    const Op *wait;
    uint32_t phases; // that had ended
    LaneMask lanes;
    bool is_repeated;
} Pass;

typedef struct Mbarrier {
    uint32_t number; // of its copies' stand-in thread
    uint32_t phase;  // how many have ended
    uint64_t state;
    Clock *arriving, *arrived; // as in Cluster
    LatePiece *late;           // stb_ds array

    // For findings:
    PhaseBytes bytes[3]; // of the current phase, and the two before it
    const Op *expected_at;
    Pass passes[MAX_WARPS];
    const Op *repeated_at; // a wait that the same lanes have passed twice for one phase
    uint32_t repeated_phase;
} Mbarrier;

// The mbarrier at a shared address of its own block.
Mbarrier *mbarrier_at(Block *block, Word address);
void mbarriers_forget(Block *block);

// After an access to it. A test's third input has the parity that it waits for in its top bit.
void mbarrier_apply(Warp *warp, const Op *op, const SharedArray *array, const LaneOffsets *where);
// Makes a copy part of the current phase. Its bytes are then counted by an ordinary access.
void mbarrier_add_copy(Mbarrier *barrier, const Timeline *timeline, Stamp copy);

// For a warp that races with a copy.
MbarrierFacts mbarrier_of_copy(const Warp *warp, Stamp copy);
// In a deadlock, the warp whose mbarrier best explains it; or NULL.
const Warp *mbarrier_most_at_fault(const Block *const *blocks, size_t count);
void mbarrier_describe_wait(const Warp *warp, Finding *finding);
