// The result of trying repairs: replays of a launch with a changed kernel. Like a proof, it is sent
// to the command as a separate record, which has the same counter as the finding that it is about.
#pragma once

#include "base/base.h"
#include "finding/agent.h"

// In the order in which they are preferred.
typedef enum {
    CHANGE_WAIT_COUNT, // a wait for asynchronous copies or products leaves `count` groups in flight
    CHANGE_WIDER_SCOPE,  // the line's atomics of block scope get device scope
    CHANGE_ATOMIC,       // the line's store, and the load that it updates, become one step
    CHANGE_ATOMIC_READ,  // the plain load that the line's loop waits on
    CHANGE_ATOMIC_WRITE, // the plain store that sets a flag or frees a lock
    CHANGE_TEST_AND_SET, // the line's wait for a lock, and the store on `other_line`, are one step
    CHANGE_AWAIT,        // the line's arrival at a barrier also waits for the others
    CHANGE_NO_BARRIER,   // the line's barrier is removed
    CHANGE_BARRIER,
    CHANGE_SPLIT,     // the line's store is put off until after a barrier
    CHANGE_COPY_WAIT, // for all of a thread's asynchronous copies
    CHANGE_FENCE,
    CHANGE_PROXY_FENCE,
    CHANGE_GROUP_WAIT, // for all the groups of `agent`
    CHANGE_COMMIT,     // of such a group
    CHANGE_MOVE,       // the wait or signal on `other_line` goes here
    CHANGE_REPEAT,     // the barrier, or the wait for an mbarrier, on `other_line` is here too
    CHANGE_SIGNAL,     // that the wait on `other_line` is for
    CHANGE_WAIT,       // for the signal on `other_line`
    // For the work of a host call, before another call:
    CHANGE_STREAM_WAIT, // each of the two has always had the same stream
    CHANGE_HOST_WAIT,   // for the whole device
    CHANGE_KIND_COUNT
} ChangeKind;

// Of a barrier or a fence: the threads that it orders.
typedef enum { REACH_WARP, REACH_BLOCK, REACH_CLUSTER, REACH_GRID } Reach;

// What a signal and its wait use.
typedef enum {
    PRIMITIVE_NONE,
    PRIMITIVE_NAMED_BARRIER, // bar.arrive and bar.sync
    PRIMITIVE_MBARRIER,      // also as a cuda::barrier in shared memory
    PRIMITIVE_SEMAPHORE,
    PRIMITIVE_LATCH,
    PRIMITIVE_SPIN_LOCK,   // a word that is 0 while it is free
    PRIMITIVE_TICKET_LOCK, // a count of the holders so far
} Primitive;

static inline bool primitive_is_lock(Primitive primitive)
{
    return primitive >= PRIMITIVE_SPIN_LOCK;
}

// Where something new goes, relative to a line. Likewise in the order of preference.
typedef enum {
    PLACED_AT,       // in place of the line's narrower barrier or fence
    PLACED_LOOP_END, // of the body of the innermost loop that holds the line
    PLACED_AFTER,    // the statement
    PLACED_BEFORE,
    PLACED_AFTER_LOOP,
    PLACED_BEFORE_LOOP,
    PLACED_KERNEL_END,
} ChangePlace;

static inline bool place_is_before(ChangePlace place)
{
    return place == PLACED_BEFORE || place == PLACED_BEFORE_LOOP;
}

typedef enum {
    UPDATE_OTHER, // it needs a compare-and-swap, unless the source shows more
    UPDATE_ADD,
    UPDATE_AND,
    UPDATE_OR,
    UPDATE_XOR,
    UPDATE_MIN,
    UPDATE_MAX,
    UPDATE_EXCHANGE, // the old value is kept, and one that does not depend on it is stored
    UPDATE_CLAIM,    // the same, only if the old value is a certain one
} UpdateKind;

// A change to a kernel, in terms of a line of its source.
typedef struct {
    ChangeKind kind;
    Reach reach;
    ChangePlace placement;
    Primitive primitive; // of CHANGE_AWAIT, CHANGE_SIGNAL and CHANGE_WAIT
    Agent agent;         // whose operations a wait or a commit is for
    bool commits;        // CHANGE_GROUP_WAIT: the open group is committed first
    bool is_unrolled;    // it was made in each round of a loop that the line may hold
    uint32_t count;
    // CHANGE_ATOMIC: the load's. CHANGE_SPLIT: of a branch that the barrier must follow, or 0.
    // Of something new beside a statement: that of the effect on its far side, or 0.
    uint32_t other_line;
    uint32_t if_line; // CHANGE_BARRIER: of an `if` that is split in two around it, or 0
    // CHANGE_SIGNAL: of an arrival at another mbarrier. CHANGE_GROUP_WAIT: of the product, in the
    // same function. Or 0.
    uint32_t twin_line;
    bool ends_with_barrier; // CHANGE_SPLIT: a second one follows the store
    struct {
        UpdateKind kind;
        uint8_t bytes;
        bool is_float, is_unsigned, is_volatile;
        bool is_used;    // the old or new value goes elsewhere too
        bool is_alike;   // all threads apply one function, as to a counter that wraps, so the order
                         // is free
        bool can_repeat; // the code from the load to the store has no other effect
    } update;
} CodeChange;

typedef enum {
    TRIAL_NONE, // the record is not about a repair
    TRIAL_WORKED,
    TRIAL_FAILED,
    TRIAL_CUT_SHORT, // by the limit on time
} TrialResult;

enum { MOST_CHANGES = 8 };

// The record's places are the lines of the changes.
typedef struct {
    TrialResult result;
    uint32_t trials;       // changed kernels that were replayed
    uint32_t kinds;        // a bit for each ChangeKind among them
    uint32_t helpful;      // those that removed some races, if none removed all
    bool has_absences;     // some threads end before they reach a new barrier
    bool with_more_blocks; // the launch had one block, and was also tried as two
    CodeChange changes[MOST_CHANGES];
} Repair;
