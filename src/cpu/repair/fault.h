// What a repair has to remove, in terms that hold for a changed kernel too.
#pragma once

#include "cpu/exec/block.h"

// From the least to the most serious.
typedef enum {
    FAULT_BENIGN,   // a race that is no error, unless a proof has shown that it matters
    FAULT_UNFENCED, // only the reader's fence, or a proxy fence, is missing
    FAULT_RACE,
    FAULT_IN_FLIGHT, // an access to the target of an asynchronous copy
    FAULT_ABSENCE,   // a barrier that threads never reach, though they have used shared data
    FAULT_DIVERGENCE,
    FAULT_UNWRITTEN, // a read of shared memory that nothing has written
    FAULT_DEADLOCK,  // of a suspect. A trial that deadlocks has only not ended.
    FAULT_OTHER,     // any other finding
} FaultKind;

typedef struct {
    FaultKind kind;
    uint64_t
        sites[2];   // the site_key() of the two instructions, or a finding's key for any it lacks
    Reach reach;    // that a barrier would need, to order its threads
    bool is_shared; // its memory is
    bool is_async;  // an asynchronous unit makes one of the accesses
    bool lacks_proxy_fence;
    bool is_at_start, is_at_exit; // the block whose shared memory is accessed may not be running
    uint8_t pending;              // a bit for each Agent whose operation may not have ended
    uint32_t warps;               // of a block, in which it has been seen
    uint64_t count;
} Fault;

// A fault that has been reported in this launch.
struct Suspect {
    uint64_t key; // of its finding
    Fault fault;
    uint32_t blocks[2];
};

static inline Fault fault_between(FaultKind kind, const Op *one, const Op *other, Reach reach)
{
    uint64_t a = site_key(one->site), b = site_key(other->site);
    return (Fault){kind, {MIN(a, b), MAX(a, b)}, reach, .count = 1};
}

static inline bool fault_is_at(const Fault *fault, uint64_t site)
{
    return fault->sites[0] == site || fault->sites[1] == site;
}

static inline bool fault_is_same(const Fault *one, const Fault *other)
{
    return (one->kind == FAULT_ABSENCE) == (other->kind == FAULT_ABSENCE) &&
           one->sites[0] == other->sites[0] && one->sites[1] == other->sites[1];
}

// In a trial, notes the fault and returns true: nothing is to be reported. Else false.
bool trial_takes(CpuRun *run, Fault fault);
// Tells a trial that a barrier has opened without some lanes of a warp, which have exited.
void trial_note_absence(const Warp *warp, const Op *barrier, LaneMask lanes);
// Asks for a repair to be sought once the launch has ended.
void repair_later(CpuRun *run, Suspect suspect);
