// A block's barriers, and fences. A warp arrives at a barrier once all of its lanes that are alive
// wait there, and a warp that has ended counts as arrived.
#pragma once

#include "cpu/exec/op.h"

enum { BARRIER_COUNT = 16 };

#define BARRIER_MODES "sync arrive popc and or"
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
    uint32_t waiting;  // a bit for each of them that did not go on
    uint32_t expected; // threads; 0 for the whole block
    Knowledge rendezvous;
} Barrier;

struct Block;

// The inputs are the barrier's number and any count. A reduction goes through the mailbox.
Handler run_barrier;
// `mode` is the scope.
Handler run_fence;

// Lets warps arrive, and opens the barriers that are full. True if any lanes can go on.
bool barriers_settle(struct Block *block);
void barriers_reset(struct Block *block);
// Adds the counts of a barrier that is waiting for more threads.
void barriers_describe(const struct Block *block, Finding *finding);
