// What static analysis knows about an address, and about an access through it.
#pragma once

#include "model/touch.h"
#include "model/traits.h"

// What a value derives from.
typedef struct {
    Roots roots;
    const PtxVariable *variable; // one of those among the roots, or NULL
    int64_t offset;              // from that variable; the least, if it is indexed
    uint32_t stride;             // what its index was multiplied by; 0 if that is unknown
    bool is_ambiguous;           // it may lie in another variable than `variable`
    bool is_indexed;             // more than a constant has been added
    bool is_foreign;             // it is the driver's own
    bool is_distance;            // one argument has been subtracted from another
} Provenance;

// The variable that an address surely lies in, or NULL. An argument may have been its index.
static inline const PtxVariable *provenance_variable(Provenance provenance)
{
    bool is_sure =
        !provenance.is_ambiguous && !provenance.is_foreign && !(provenance.roots & ROOT_UNKNOWN);
    return is_sure ? provenance.variable : NULL;
}

// Of an address that is used in a state space, or converted to or from it.
static inline Provenance provenance_in(Provenance provenance, PtxSpace space)
{
    if (space == PTX_SPACE_SHARED || space == PTX_SPACE_LOCAL) {
        provenance.is_ambiguous |= (provenance.roots & ROOT_UNKNOWN) != 0;
        provenance.roots = ROOT_PRIVATE;
    } else if (space == PTX_SPACE_GLOBAL && provenance.is_ambiguous &&
               provenance.roots & ARGUMENT_ROOTS) {
        provenance.roots &= ~ROOT_PRIVATE; // a shared address has gone into its index
    }
    return provenance;
}

typedef struct {
    Roots roots;     // never none
    uint32_t stride; // as in Provenance
    uint8_t size;    // in bytes; 0 where a matrix's or texture's format decides
    OperandType element;
    uint8_t strength, scope; // a Strength and a Scope
    uint8_t space;           // the PtxSpace that its instruction names
    uint8_t touch, timing;   // a TouchKind and a Timing
    BarrierSet steered;      // the barriers that the value of a load leads to or past
    bool acquires, releases;
    bool is_used;    // its value is
    bool decides;    // its value decides a branch
    bool observes;   // an atomic or polled read whose value is used
    bool waits;      // that value decides whether a loop goes on
    bool retries;    // a compare-and-swap whose result is its next guess
    bool only_reads; // an atomic that leaves every value as it is
    bool assigns;    // an atomic that needs no earlier value
    bool is_awaited; // a write that some wait may be for
    bool spins;      // a plain or volatile load in a loop that does nothing but wait for a value
    bool signals;    // a plain store that may set a flag or free a lock, and not just initialize it
    bool is_mbarrier;
    bool is_async;           // made by an asynchronous unit, and not by the thread; see ir/async.h
    bool is_shuffled;        // a load whose value goes into a shuffle or a vote
    bool is_bound;           // a load of a loop counter's bound
    bool is_noncoherent;     // a load through the read-only cache
    bool may_race_in_shared; // a conflicting access to its array may run between the same barriers
    bool is_in_look_back;    // see look_back_excuses()
} MemoryAccess;

// A wait that changes nothing, and so could have been served at an earlier time.
static inline bool access_is_passive_wait(const MemoryAccess *access, bool is_load)
{
    return access->waits && (is_load || access->only_reads);
}

static inline bool access_awaits_plainly(const MemoryAccess *wait, const MemoryAccess *write)
{
    if (wait->strength == STRENGTH_PLAIN)
        return wait->spins && (write->signals || write->strength != STRENGTH_PLAIN);
    return write->signals && wait->waits && !wait->retries && wait->size == 4;
}

// Whether one of two racing accesses waits for the other, and at least one of them is plain.
static inline bool are_ends_of_plain_flag(const MemoryAccess *one, const MemoryAccess *other)
{
    return access_awaits_plainly(one, other) || access_awaits_plainly(other, one);
}

// CUB's decoupled look-back lets a block overwrite, in place, what an earlier block has read. It
// has no fences, and needs none on any GPU: the flag's value depends on what was read.
static inline bool look_back_excuses(const MemoryAccess *read, const MemoryAccess *write)
{
    return read->is_in_look_back && write->is_in_look_back && !touch_writes(read->touch);
}
