// The blocks of a cluster, and their barrier. They start and retire together, on one worker, so
// each can reach the others' shared memory with no lock. A block with no cluster is one by itself.
#pragma once

#include "cpu/exec/run.h"

typedef struct {
    Block *blocks[DEVICE_MAX_CLUSTER]; // by rank; NULL for a rank that it does not have
    bool has_arrivals;
    Clock *arriving, *arrived; // published in the barrier's current phase, and in the earlier ones
    bool has_waited;           // one of its warps has, for the launch ahead of its own
} Cluster;

#define FOR_MEMBERS(member, block)                                                           \
    for (Block *const *member = (block)->cluster->blocks,                                    \
                      *const *member##_end = member + (block)->run->timeline.cluster_blocks; \
         member < member##_end; member++)                                                    \
        if (*member)

void cluster_join(Cluster *cluster, Block *block);
void cluster_release(Cluster *cluster);

bool cluster_is_done(const Block *block);
// Whether each of its blocks has ended, or is stuck on nothing that other clusters can change.
bool cluster_is_stuck(const Block *block);

Handler run_cluster_arrive, run_cluster_wait;
// Opens the barrier if all live threads have arrived. True if it did.
bool cluster_settle(Block *block);

// griddepcontrol.wait. The launch ahead has ended here, so it changes only how accesses are timed.
Handler run_wait_for_predecessor;
// The warp has synchronized with others of its cluster, and so knows if one has made that wait.
void cluster_share_wait(Warp *warp);
