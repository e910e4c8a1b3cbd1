// A thread block's barriers, and fences. A warp arrives at a barrier once all of its live lanes
// wait there, and a warp that has exited counts as arrived.
#pragma once

#include "cpu/exec/op.h"

enum { BARRIER_COUNT = 16 };

#define BARRIER_MODES MOD_sync, MOD_arrive, MOD_popc, MOD_and, MOD_or
enum {
    BARRIER_SYNC,
    BARRIER_ARRIVE,
    BARRIER_COUNT_TRUE,
    BARRIER_ALL,
    BARRIER_ANY,
    BARRIER_ALIGNED = 8, // added where every thread must be at the same instruction
};

typedef struct {
    uint32_t arrived;  // warps
    uint32_t waiting;  // a bit for each arrived warp that is blocked here
    uint32_t expected; // threads; 0 for the whole block
    ThreadClocks rendezvous;
} Barrier;

struct Block;

// Inputs: the barrier's number and any thread count. A reduction uses the mailbox slots (op.h).
Handler run_barrier;
Handler run_fence;
Handler run_proxy_fence; // `mode` is a Knowledge

// Lets warps arrive, and opens the barriers that are full. True if any lanes can go on.
bool barriers_settle(struct Block *block);
void barriers_reset(struct Block *block);
// Adds the counts of a barrier that is waiting for more threads.
void barriers_describe(const struct Block *block, Finding *finding);
