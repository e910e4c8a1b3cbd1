// Any number of reads, or of writes, to one cell. Among the writes also stand the reads that
// observed them: by the PTX memory model, whatever comes after such a read comes after every
// atomic or volatile write before it, with no fence.
#pragma once

#include "model/race/order.h"

enum { ACCESS_SET_MEMOS = 4 };

typedef struct {
    Stamp *plain, *strong; // stb_ds arrays, oldest first
    uint32_t strengths;    // a bit for each strength that has been added
    uint32_t tidy_at;      // the size at which it is next thinned out
    bool has_writes;       // so its reads are observers
    // The barriers of the last blocks that found the whole access set in their past.
    Time known_at[ACCESS_SET_MEMOS];
} AccessSet;

// An access set stands in a cell as a stamp whose time no block can have.
#define ACCESS_SET_MARK 0xffff000000000000U

static inline AccessSet *stamp_access_set(Stamp stamp)
{
    return stamp >= ACCESS_SET_MARK ? (AccessSet *)(uintptr_t)(stamp - ACCESS_SET_MARK) : NULL;
}

static inline Stamp access_set_stamp(const AccessSet *access_set)
{
    return ACCESS_SET_MARK + (uintptr_t)access_set;
}

// Whether an access conflicts with the same others as its like in this block would. An atomic of
// block scope tells apart the blocks that strong accesses come from.
static inline bool scopes_agree(const BlockOrder *order, Stamp earlier)
{
    return !order->timeline->has_block_atomics || stamp_strength(earlier) == STRENGTH_PLAIN ||
           order_block_of(order, earlier) == order->block;
}

AccessSet *access_set_copy(const AccessSet *access_set);
void access_set_free(AccessSet *access_set);

// Accesses before `stale` belong to an earlier block's use of shared memory.
void access_set_add(AccessSet *access_set, const BlockOrder *order, Time stale, Stamp access);
