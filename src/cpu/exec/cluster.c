// A thread arrives and waits in two steps, so the barrier has a mask of arrived lanes in each warp.
#include "cpu/exec/block.h"
#include "cpu/repair/fault.h"

#define FOR_CLUSTER_WARPS(warp, block)             \
    FOR_MEMBERS (member, block)                    \
        for (Warp *const *warp = (*member)->warps; \
             warp < (*member)->warps + (*member)->warp_count; warp++)

void cluster_join(Cluster *cluster, Block *block)
{
    cluster->blocks[block->rank] = block;
    block->cluster = cluster;
}

void cluster_release(Cluster *cluster)
{
    clock_clear(&cluster->arriving);
    clock_clear(&cluster->arrived);
    *cluster = (Cluster){0};
}

bool cluster_is_done(const Block *block)
{
    bool is_done = true;
    FOR_MEMBERS (member, block)
        is_done &= (*member)->state == BLOCK_DONE;
    return is_done;
}

bool cluster_is_stuck(const Block *block)
{
    bool is_stuck = true;
    FOR_MEMBERS (member, block) {
        const Block *each = *member;
        is_stuck &= each->state == BLOCK_DONE ||
                    (each->state == BLOCK_STUCK && !each->awaits && !timer_stands_still(*member) &&
                     each->repetition.generation == block->repetition.generation);
    }
    return is_stuck;
}

// --- The barrier

const Op *run_cluster_arrive(Warp *warp, const Op *op)
{
    Block *block = warp->block;
    ClockScope scope = clock_scope(block->order.timeline, SCOPE_CLUSTER);
    clock_absorb(&block->cluster->arriving,
                 order_past_of_arrival(&block->order, warp->index, warp->active, scope,
                                       op->access.releases));
    warp->at_cluster_barrier |= warp->active;
    block->cluster->has_arrivals = true;
    return op + 1;
}

static void pass_barrier(Warp *warp, LaneMask lanes)
{
    order_learn(&warp->block->order, warp->index, lanes, warp->block->cluster->arrived, true);
    cluster_share_wait(warp);
}

const Op *run_cluster_wait(Warp *warp, const Op *op)
{
    LaneMask held = warp->active & warp->at_cluster_barrier;
    pass_barrier(warp, warp->active & ~held);
    if (held)
        warp_wait_at(warp, held, op, 0);
    return op + 1;
}

static void note_absences(const Block *block, const Op *wait)
{
    FOR_CLUSTER_WARPS (warp, block)
        trial_note_absence(*warp, wait, (*warp)->present & ~(*warp)->live);
}

bool cluster_settle(Block *block)
{
    Cluster *cluster = block->cluster;
    FOR_CLUSTER_WARPS (warp, block)
        if ((*warp)->live & ~(*warp)->at_cluster_barrier)
            return false;
    cluster->has_arrivals = false;
    clock_absorb(&cluster->arrived, cluster->arriving);
    cluster->arriving = NULL;
    const Op *wait = NULL;
    FOR_CLUSTER_WARPS (warp, block) {
        (*warp)->at_cluster_barrier = 0;
        for (uint32_t i = (*warp)->waiting.count; i-- > 0;)
            if ((*warp)->waiting.at[i].op->run == run_cluster_wait) {
                wait = (*warp)->waiting.at[i].op;
                pass_barrier(*warp, (*warp)->waiting.at[i].lanes);
                warp_wake(*warp, i);
            }
    }
    if (wait && block->run->replay)
        note_absences(block, wait);
    count_one(&block->worker->changes);
    return true;
}

// --- Launches that overlap

const Op *run_wait_for_predecessor(Warp *warp, const Op *op)
{
    warp->earliness = 0;
    warp->block->cluster->has_waited = true;
    return op + 1;
}

void cluster_share_wait(Warp *warp)
{
    if (warp->block->cluster->has_waited)
        warp->earliness = 0;
}
