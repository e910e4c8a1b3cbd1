// Other legal orders for a launch's threads, for --schedule and for replays. By default, blocks and
// warps run in turn, each for as long as it can, and the lanes of a warp together.
//
// A schedule replaces the handlers of the kernel's accesses only while its launch runs, so that no
// other launch pays for it. Its launch has one worker, and so is deterministic.
#pragma once

#include "cpu/exec/run.h"

struct Schedule {
    ThreadOrder order;
    uint64_t seed, draws;
    uint64_t first_block, block_stride; // these and `wave` count whole clusters
    uint64_t lowest_block;              // where only part of the grid runs
    uint64_t wave;                      // how many blocks are reversed at a time
    bool may_part_lanes;
    Handler **handlers; // the original handler of each operation
};

Schedule *schedule_new(const CpuRun *run, ThreadOrder order, uint64_t seed);
void schedule_free(Schedule *schedule); // may be NULL

void schedule_take_over(CpuRun *run);
void schedule_hand_back(CpuRun *run);

// Whether the next asynchronous copy or product takes effect only when it is waited for.
bool schedule_delays_copy(Schedule *schedule);

// How many blocks run interleaved.
size_t schedule_width(const Schedule *schedule);
// Starts the block whose turn is the `position`th.
void schedule_start_block(Block *block, uint64_t position);
// Puts the running blocks, and the warps of each, in the order of their next turns.
void schedule_arrange(Schedule *schedule, Block **blocks);
