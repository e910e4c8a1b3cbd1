// Other legal orders for a launch's threads, for --schedule and for replays. Without one, blocks
// and warps run in turn, each for as long as it can, and the lanes of a warp together.
//
// A schedule takes over the kernel's accesses while its launch advances, so that no other launch
// pays for it. Its launch has one worker, and so repeats exactly.
#pragma once

#include "cpu/exec/run.h"

struct Schedule {
    ThreadOrder order;
    uint64_t seed, draws;
    uint64_t first_block, block_stride;
    uint64_t wave; // how many blocks are reversed at a time
    bool may_part_lanes;
    Handler **handlers; // the kernel's own, for each of its operations
};

Schedule *schedule_new(const CpuRun *run, ThreadOrder order, uint64_t seed);
void schedule_free(Schedule *schedule); // may be NULL

void schedule_take_over(CpuRun *run);
void schedule_hand_back(CpuRun *run);

// Whether the next asynchronous copy arrives only when it is waited for.
bool schedule_delays_copy(Schedule *schedule);

// How many blocks are to run side by side.
size_t schedule_width(const Schedule *schedule);
// Starts the block whose turn is the `position`th.
void schedule_start_block(Block *block, uint64_t position);
// Puts the running blocks, and the warps of each, in the order of their next turns.
void schedule_arrange(Schedule *schedule, Block **blocks);
