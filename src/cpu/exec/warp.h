// A warp: its slots, and each lane's program counter. Lanes are independent threads. The group of
// lanes at the lowest operation runs, so lanes that diverged at a branch reconverge where they can.
#pragma once

#include "cpu/exec/op.h"

typedef struct {
    const Op *op;
    LaneMask lanes;
    uint32_t key; // of a waiting group: its barrier's number, or the mask that it named
} Group;

typedef struct {
    uint32_t count;
    Group at[WARP_SIZE];
} Groups;

#define FOR_GROUPS(group, groups) \
    for (const Group *group = (groups)->at; group < (groups)->at + (groups)->count; group++)

// Which bits of which slots are uninitialized; see taint.h.
typedef struct {
    uint32_t slots;  // the number of poisoned slots; at 0 the warp runs at full speed
    LaneMask *lanes; // for each slot
    Words *bits, *origins;
} Taint;

enum { RECENT_VOLATILE_READS = 2 };

struct Warp {
    const Op *stop; // the active lanes run until they reach or pass it
    LaneMask active, live;
    bool converged; // no other lane is alive, so results need no mask
    int32_t budget; // backward branches left in this turn
    struct Block *block;
    uint32_t index;
    Taint taint;

    bool yielded, polled; // how its turn ended
    bool has_arrived;     // at the barrier where its lanes wait
    uint32_t turns_apart; // consecutive turns that ended with some lanes starved
    uint32_t endless_turns, misled_turns, bad_accesses, changes_seen;
    uint32_t barrier_threads; // the thread count of its barrier, or 0
    bool has_volatile_reads;
    bool is_misled;   // it branched on an uninitialized value, which explains any divergence
    LaneMask present; // the lanes that the block has threads for
    Groups runnable, yielded_lanes, waiting;

    LaneMask judged;           // in a replay: have made an access that was checked for races
    LaneMask flag_readers;     // have read a flag, or synchronized with a thread that has
    uint64_t phases_seen;      // its waits may only read flag phases after this one; see wait.h
    const Op *last_clock_read; // the latest operation that read the clock
    struct AsyncCopies *async_copies;       // NULL if it has made none
    struct AsyncGroups *groups;             // likewise, of bulk copies and warpgroup products
    const struct AsyncOperation *operation; // while that makes its accesses through the lanes
    const struct Mbarrier *awaited;         // that it last tested, if it did not pass
    LaneMask at_cluster_barrier;            // have arrived in its current phase
    Timing earliness; // TIMING_EARLY until it is known to follow the launch ahead of its own
    uint32_t deepest;
    uint16_t depth[WARP_SIZE];       // of calls that are not inlined
    uint32_t stack_bytes[WARP_SIZE]; // that those would take on a GPU
    uint64_t volatile_reads[RECENT_VOLATILE_READS][WARP_SIZE];

    uint32_t visits[32]; // per access (number % 32); counted only under a schedule

    // A computation's result before masking, or the old value that an is_awaited store overwrote.
    Words results[2];
    Words slots[];
};

enum { TURN_BUDGET = 4096 };

// Puts the lanes that are present at the start of a kernel.
void warp_start(Warp *warp, const Op *entry);
// Runs lanes until all of them wait, have ended or have used up the turn.
void warp_run(Warp *warp);

// Handlers move lanes with these. Lanes that leave `active` stay behind when the handler returns.
void warp_resume_at(Warp *warp, LaneMask lanes, const Op *op);
void warp_wait_at(Warp *warp, LaneMask lanes, const Op *op, uint32_t key);
// Lets a waiting group go on past its operation. The last group takes its place.
void warp_wake(Warp *warp, uint32_t waiting_group);
void warp_end_lanes(Warp *warp, LaneMask lanes);
// For a schedule: ends the turn after this operation, or suspends `lanes` so that the others run.
void warp_give_way(Warp *warp);
void warp_hold_back(Warp *warp, LaneMask lanes, const Op *op);

// Runs an `is_driven` access in any lanes, whichever are active.
void warp_drive(Warp *warp, const Op *access, LaneMask lanes);

Handler run_move, run_jump, run_branch, run_loop, run_exit, run_active_mask, run_give_way;

// Sets a slot in the active lanes.
ALWAYS_INLINE void warp_set(Warp *warp, Slot slot, const Words *value)
{
    if (LIKELY(warp->converged))
        words_copy(&warp->slots[slot], value);
    else
        words_blend(&warp->slots[slot], value, warp->active);
}

// One lane's 64-bit value in two slots of the mailbox.
static inline uint64_t mailbox_wide(const Warp *warp, uint32_t index, uint32_t lane)
{
    return join_words(warp->slots[mailbox(index)].lane[lane],
                      warp->slots[mailbox(index + 1)].lane[lane]);
}

static inline void mailbox_set_wide(Warp *warp, uint32_t index, uint32_t lane, uint64_t value)
{
    warp->slots[mailbox(index)].lane[lane] = (Word)value;
    warp->slots[mailbox(index + 1)].lane[lane] = (Word)(value >> 32);
}

// `mode` is set where the branch is taken on a false predicate.
static inline LaneMask lanes_taking(const Warp *warp, const Op *op)
{
    return (lanes_set(&warp->slots[op->in[0]]) ^ -(LaneMask)op->mode) & warp->active;
}

static inline uint32_t warp_thread(const Warp *warp, uint32_t lane)
{
    return warp->index * WARP_SIZE + lane;
}

// A warp of one operation's slots, outside any block, to evaluate that operation on trial values.
Warp *warp_new_scratch(void);
void warp_free_scratch(Warp *scratch); // may be NULL
// The inputs are in the first slots. The outputs appear from slot MAX_INPUTS on.
void warp_evaluate(Warp *scratch, const Op *op);
