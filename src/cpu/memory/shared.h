// A block's shared arrays.
#pragma once

#include "cpu/memory/window.h"

typedef struct {
    LaneOffsets where;
    Effect effect;
    Time time;
    Warp *warp;
    const Op *op;
} Deferred;

// Between two barriers, reads alone cannot race, and nor can atomics alone. Their checks are
// deferred, and made only if an access of another kind follows.
typedef enum { TRAFFIC_NONE, TRAFFIC_READS, TRAFFIC_ATOMICS, TRAFFIC_MIXED } Traffic;

typedef struct SharedArray {
    MemoryWindow window;
    Written written;
    Block *block;
    Word address;
    uint32_t alignment; // as in SharedVariable
    Traffic traffic;
    uint32_t deferred_count;
    Deferred *deferred;
    Stamp *in_flight; // for each word; see async_copy.h
    uint32_t words_in_flight;
} SharedArray;

void shared_init(Block *block);
void shared_release(Block *block);
void shared_reset(Block *block);
void shared_pass_barrier(Block *block);
uint64_t shared_hash(const Block *block);

// The block whose shared memory an address names; NULL if its cluster has no such rank.
static inline Block *shared_owner(Block *block, Word address)
{
    if (LIKELY(!block->kernel->traits.reaches_peers))
        return block;
    uint32_t rank = address >> RANK_SHIFT;
    return rank < DEVICE_MAX_CLUSTER ? block->cluster->blocks[rank] : NULL;
}

// The block's array that an address lies in or is nearest to, or NULL if the kernel has none.
static inline SharedArray *shared_array_near(const Block *block, Word address)
{
    const Kernel *kernel = block->kernel;
    if (!kernel->shared)
        return NULL;
    uint32_t number = (address ^ block->shared_base) >> kernel->shared_shift;
    return &block->shared[MIN(MAX(number, 1), (uint32_t)arrlen(kernel->shared)) - 1];
}

void shared_access(Warp *warp, const Op *op, SharedArray *array, const LaneOffsets *where);
// The race check of shared_access(), without the transfer.
void shared_judge(Warp *warp, const Op *op, SharedArray *array, const LaneOffsets *where,
                  Effect effect);
