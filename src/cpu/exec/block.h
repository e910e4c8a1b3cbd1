// A block: its warps, its shared memory and its barriers. It runs in slices, so that one which
// waits for another does not hold its worker.
#pragma once

#include "cpu/exec/barrier.h"
#include "cpu/exec/run.h"
#include "cpu/exec/timer.h"
#include "cpu/exec/warp.h"

typedef enum {
    BLOCK_BUSY,
    BLOCK_WAITING, // it only polled
    BLOCK_STUCK,   // it will not go on before the run's generation changes
    BLOCK_DONE,
} BlockState;

// How a block has read global memory, by which another could end its wait.
enum { AWAITS_PLAINLY = 1, AWAITS_STRONGLY = 2 };

// Brent's search for a cycle among the states that a block is in between slices.
typedef struct {
    uint64_t generation, hash;
    uint32_t slices;
} Repetition;

struct Block {
    CpuRun *run;
    Worker *worker;
    const Kernel *kernel;
    uint32_t id;
    BlockState state;
    uint32_t changes; // stores that altered any memory
    uint8_t awaits;
    Exemption excuse;   // a reported mistake has cost it some stores or barriers
    bool is_in_step;    // all its threads have come from one barrier, or from the start
    bool has_given_way; // in this slice, as its schedule asked
    uint64_t barriers_passed;
    Timer timer;
    Repetition repetition;

    struct SharedArray *shared; // one for each of the kernel's
    BlockOrder order;
    uint32_t barriers_in_use; // a bit for each that has arrivals
    Barrier barriers[BARRIER_COUNT];
    uint32_t warp_count;
    Warp *warps[MAX_WARPS];
    Warp *line[MAX_WARPS]; // the same, in the order of their turns
};

Block *block_new(Worker *worker);
void block_free(Block *block);

void block_start(Block *block, uint32_t id);
// Runs a slice, and sets `state`.
void block_run(Block *block);

// Whether a mistake that is already reported explains why its threads went different ways.
bool block_is_astray(const Block *block);
