// Any number of reads, or of writes, to one cell. Among the writes also stand the reads that
// observed them: by the PTX memory model, whatever comes after such a read comes after every
// atomic or volatile write before it, with no fence.
#pragma once

#include "model/race/order.h"

enum { CROWD_MEMOS = 4 };

typedef struct {
    Stamp *plain, *strong; // stb_ds arrays, oldest first
    uint32_t strengths;    // a bit for each strength that has been added
    uint32_t tidy_at;      // the size at which it is next thinned out
    bool has_writes;       // so its reads are observers
    // The barriers of the last blocks that found the whole crowd in their past.
    Time known_at[CROWD_MEMOS];
} Crowd;

// A crowd stands in a cell as a stamp whose time no block can have.
#define CROWD_MARK 0xffff000000000000U

static inline Crowd *stamp_crowd(Stamp stamp)
{
    return stamp >= CROWD_MARK ? (Crowd *)(uintptr_t)(stamp - CROWD_MARK) : NULL;
}

static inline Stamp crowd_stamp(const Crowd *crowd)
{
    return CROWD_MARK + (uintptr_t)crowd;
}

// Whether an access conflicts with the same others as its like in this block would. An atomic of
// block scope tells apart the blocks that strong accesses come from.
static inline bool scopes_agree(const BlockOrder *order, Stamp earlier)
{
    return !order->timeline->has_block_atomics || stamp_strength(earlier) == STRENGTH_PLAIN ||
           order_block_of(order, earlier) == order->block;
}

Crowd *crowd_copy(const Crowd *crowd);
void crowd_free(Crowd *crowd);

// Accesses before `stale` belong to an earlier block's use of shared memory.
void crowd_add(Crowd *crowd, const BlockOrder *order, Time stale, Stamp access);
