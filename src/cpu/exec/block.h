// A thread block: its warps, shared memory and barriers. It runs in time slices, so that a block
// that waits for another does not tie up its worker.
#pragma once

#include "cpu/exec/barrier.h"
#include "cpu/exec/cluster.h"
#include "cpu/exec/run.h"
#include "cpu/exec/timer.h"
#include "cpu/exec/warp.h"

typedef enum {
    BLOCK_BUSY,
    BLOCK_WAITING, // it only polled
    BLOCK_STUCK,   // it cannot progress until run_generation() changes
    BLOCK_DONE,
} BlockState;

// How a block has accessed global memory, through which another block could end its wait.
enum { AWAITS_PLAINLY = 1, AWAITS_STRONGLY = 2 };

// Brent's cycle detection, over the states of a block between time slices.
typedef struct {
    uint64_t generation, hash;
    uint32_t slices;
} Repetition;

struct Block {
    CpuRun *run;
    Worker *worker;
    const Kernel *kernel;
    uint32_t id, rank;
    Cluster *cluster, own_cluster; // the second serves a cluster whose first block this is
    BlockState state;
    uint32_t changes; // stores that altered any memory
    uint8_t awaits;
    Exemption excuse;   // set if a reported bug has dropped some of its stores or barriers
    bool is_in_step;    // all its threads last passed the same barrier, or none yet
    bool has_given_way; // it yielded in this slice because the schedule asked
    uint64_t barriers_passed;
    Timer timer;
    Repetition repetition;

    struct SharedArray *shared; // one for each of the kernel's shared variables
    Word shared_base;           // its rank, as its shared addresses have it
    BlockOrder order;
    uint32_t barriers_in_use; // a bit for each that has arrivals
    Barrier barriers[BARRIER_COUNT];
    uint32_t at_products;        // a bit for each warp that waits for the rest of its warpgroup
    struct Mbarriers *mbarriers; // NULL if it has used none
    struct VisitEntry *visits;   // stb_ds hash map; see check/lifetime.h
    uint32_t warp_count;
    Warp *warps[MAX_WARPS];
    Warp *line[MAX_WARPS]; // the same, in the order of their turns
};

Block *block_new(Worker *worker);
void block_free(Block *block);

void block_start(Block *block, uint32_t id);
// Runs a slice, and sets `state`.
void block_run(Block *block);

// For work that its registers and memory need not show.
static inline void block_note_progress(Block *block)
{
    block->changes++;
    block->repetition = (Repetition){0};
}

// Whether a bug that is already reported explains why the block's threads diverged.
bool block_is_astray(const Block *block);
