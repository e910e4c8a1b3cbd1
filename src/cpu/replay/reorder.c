// Reverse order swaps every two independent threads. Lockstep order lets a consumer see each of its
// producer's signals. A random order adds those in between, such as the one in which two threads
// each hold the lock that the other wants.
#include "cpu/replay/reorder.h"

#include "cpu/replay/replay.h"
#include "finding/channel.h"

// CPU time limits. Only the first replay may take TIMES_THE_LAUNCH as long as the launch did.
#define SECONDS_FOR_REPLAY 0.5
#define TIMES_THE_LAUNCH 3

void reorder_note_flag(CpuRun *run)
{
    if (!run->reads_flags && !run->replay && run->kernel->reads_flags)
        run->reads_flags = true;
}

void reorder_note_pair(CpuRun *run, uint32_t earlier, const Op *later)
{
    uint64_t slot = hash_mix(hash_mix(0, earlier + 1), later->number) % HAND_OVER_SLOTS;
    atomic_bool *is_known = &run->kernel->history->hand_overs[slot];
    if (run->reads_flags && !*is_known)
        *is_known = run->has_new_hand_overs = true;
}

void reorder_launch(CpuRun *run, double seconds)
{
    if (!run->has_new_hand_overs || replay_obstacle(run))
        return;
    const ReplayPlan plans[] = {
        {REPLAY_REORDERS, ORDER_BACKWARDS,
         .seconds = MAX(SECONDS_FOR_REPLAY, TIMES_THE_LAUNCH * seconds)},
        {REPLAY_REORDERS, ORDER_IN_STEP, .seconds = SECONDS_FOR_REPLAY},
        {REPLAY_REORDERS, ORDER_BACKWARDS, .parts_lanes = true, .seconds = SECONDS_FOR_REPLAY},
        {REPLAY_REORDERS, ORDER_SHUFFLED, .parts_lanes = true, .seconds = SECONDS_FOR_REPLAY},
    };
    for (size_t i = 0; i < COUNT_OF(plans) && !channel_tally()->interrupted; i++) {
        Replay *replay = replay_new(run, plans[i]);
        replay_run(replay);
        bool has_ended = replay->has_ended;
        replay_free(replay);
        if (!has_ended)
            return;
    }
}
