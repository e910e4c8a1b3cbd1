// Any number of reads, or of writes, to one shadow cell. A set of writes also holds "observers",
// the reads that saw those writes: by the PTX memory model, whatever follows such a read also
// follows every atomic or volatile write before it, with no fence.
#pragma once

#include "model/race/order.h"

enum { ACCESS_SET_MEMOS = 4 };

typedef struct {
    Stamp *plain, *strong; // stb_ds arrays, oldest first
    uint32_t atomicities;  // a bit for each Atomicity that has been added
    uint32_t prune_at;     // the size at which redundant stamps are next dropped
    bool has_writes;       // so its reads are observers
    // Cache: the barrier times of recent blocks that found every access here ordered before them.
    Time known_at[ACCESS_SET_MEMOS];
} AccessSet;

// A cell refers to an access set by a tagged pointer: a stamp whose time no block can have.
#define ACCESS_SET_MARK 0xffff000000000000U

static inline AccessSet *stamp_access_set(Stamp stamp)
{
    return stamp >= ACCESS_SET_MARK ? (AccessSet *)(uintptr_t)(stamp - ACCESS_SET_MARK) : NULL;
}

static inline Stamp access_set_stamp(const AccessSet *access_set)
{
    return ACCESS_SET_MARK + (uintptr_t)access_set;
}

// Whether `earlier` conflicts with the same accesses as one of equal atomicity in this block would.
// With block-scope atomics, it matters which block a strong (atomic or volatile) access came from.
static inline bool scopes_agree(const BlockOrder *order, Stamp earlier)
{
    return !order->timeline->has_block_atomics || stamp_atomicity(earlier) == STRENGTH_PLAIN ||
           order_block_of(order, earlier) == order->block;
}

AccessSet *access_set_copy(const AccessSet *access_set);
void access_set_free(AccessSet *access_set);

// Accesses before `stale` belong to an earlier block's use of shared memory.
// `thread` is the one that makes or starts the access.
void access_set_add(AccessSet *access_set, const BlockOrder *order, uint32_t thread, Time stale,
                    Stamp access);
