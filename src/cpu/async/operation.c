// A warp lists its operations until they have been waited for.
#include "cpu/async/operation.h"

#include "cpu/async/warpgroup.h"

Stamp async_begin(const Warp *warp, uint32_t lane, Agent agent, uint32_t home, uint32_t stand_in)
{
    Time time = order_begin_operation(&warp->block->order, home, agent, warp_thread(warp, lane));
    return stamp_new(time, 0, STRENGTH_PLAIN, false, stand_in % MAX_THREADS);
}

void async_drive(Warp *warp, const AsyncOperation *operation, const Op *access, LaneMask lanes)
{
    LaneMask flag_readers = warp->flag_readers;
    warp->flag_readers = flag_readers >> operation->lane & 1 ? ALL_LANES : 0;
    warp->operation = operation;
    warp_drive(warp, access, lanes);
    warp->operation = NULL;
    warp->flag_readers = flag_readers;
}

// --- Groups

AsyncGroups *async_groups_of(Warp *warp)
{
    return warp->groups = warp->groups ?: NEW(AsyncGroups);
}

static void release(Pending *pending)
{
    clock_clear(&pending->done);
    if (pending->late && pending->late->release)
        pending->late->release(pending->late);
    free(pending->late);
}

void async_groups_forget(Warp *warp)
{
    FOR_EACH (pending, warp->groups->pending)
        release(pending);
    arrfree(warp->groups->pending);
    free(warp->groups);
    warp->groups = NULL;
}

static uint32_t committed(const AsyncGroups *groups, const Pending *pending)
{
    return pending->agent == AGENT_PRODUCT ? groups->products_committed
                                           : groups->copies_committed[first_lane(pending->lanes)];
}

void async_groups_add(Warp *warp, Pending pending)
{
    AsyncGroups *groups = async_groups_of(warp);
    pending.group = committed(groups, &pending);
    arrput(groups->pending, pending);
}

const Op *run_commit_group(Warp *warp, const Op *op)
{
    AsyncGroups *groups = async_groups_of(warp);
    groups->products_committed += op->mode == AGENT_PRODUCT;
    FOR_LANES_IN (lane, op->mode == AGENT_PRODUCT ? 0 : warp->active)
        groups->copies_committed[lane]++;
    return op + 1;
}

static bool is_awaited(const Warp *warp, const Op *wait, const Pending *pending)
{
    bool is_its_kind = pending->agent == wait->mode ||
                       (pending->agent == AGENT_GROUP_READ && wait->mode == AGENT_GROUP_WRITE);
    return is_its_kind && pending->lanes & warp->active &&
           committed(warp->groups, pending) - pending->group > wait->offset;
}

const Op *run_wait_for_groups(Warp *warp, const Op *op)
{
    AsyncGroups *groups = async_groups_of(warp);
    uint32_t products_done = groups->products_done;
    Clock *of_products = NULL;
    size_t kept = 0;
    FOR_EACH (pending, groups->pending) {
        if (!is_awaited(warp, op, pending)) {
            groups->pending[kept++] = *pending;
            continue;
        }
        if (pending->late)
            pending->late->finish(warp, pending->late);
        if (pending->agent == AGENT_PRODUCT) {
            clock_join(&of_products, pending->done);
            groups->products_done = pending->product;
        } else {
            order_learn(&warp->block->order, warp->index, pending->lanes, pending->done, true);
        }
        release(pending);
    }
    arrsetlen(groups->pending, kept);
    if (groups->products_done != products_done) {
        order_learn(&warp->block->order, warp->index, warp->active, of_products, true);
        clock_clear(&of_products);
        warpgroup_hand_over_results(warp);
    }
    return op + 1;
}
