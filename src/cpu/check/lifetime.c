// A block keeps the latest access of each visiting thread, since that follows the earlier ones.
#include "cpu/check/lifetime.h"

#include "cpu/async/operation.h"
#include "cpu/repair/fault.h"

// By the lanes of one warp, which may be a stand-in.
typedef struct {
    Stamp stamps[WARP_SIZE];
    const SharedArray *arrays[WARP_SIZE];
} Visits;

struct VisitEntry {
    uint64_t key;
    Visits value;
};

static void report(Cause cause, const SharedArray *array, Stamp access)
{
    const Block *owner = array->block;
    CpuRun *run = owner->run;
    const Op *op = run->kernel->accesses[stamp_instruction(access)];
    uint64_t key = evidence_key(cause, op, &array->window.region);
    Issuer visitor = timeline_issuer(owner->order.timeline, access);
    bool is_at_exit = cause != CAUSE_PEER_NOT_STARTED;
    Fault fault = {FAULT_RACE,
                   {site_key(op->site), key},
                   visitor.block == owner->id ? REACH_BLOCK : REACH_CLUSTER,
                   .is_shared = true,
                   .is_async = is_at_exit && visitor.agent,
                   .is_at_start = !is_at_exit,
                   .is_at_exit = is_at_exit,
                   .pending = is_at_exit && visitor.agent ? 1U << visitor.agent : 0,
                   .count = 1};
    if (block_is_astray(owner) || trial_takes(run, fault) ||
        !evidence_is_new(owner->worker, key, 1))
        return;
    repair_later(run, (Suspect){key, fault, {visitor.block, owner->id}});
    Finding *finding = finding_new(cause);
    evidence_add_stamp(finding, run, access);
    finding->facts.peer.rank = owner->rank;
    finding->facts.peer.block = launch_block_index(run->launch, owner->id);
    region_describe(&array->window.region, 0, finding);
    evidence_send(run, key, finding);
}

static bool knows_of_start(const Warp *warp, uint32_t lane, const Block *owner)
{
    const Clock *clocks[] = {warp->block->order.warps[warp->index].lanes[lane].acquired,
                             warp->block->order.common.acquired};
    bool knows = false;
    for (size_t i = 0; i < COUNT_OF(clocks) && !knows; i++)
        knows = clock_knows(clocks[i], owner->id, 0) ||
                clock_knows_as(clocks[i], KNOWN_TO_HAVE_RUN, owner->id, 0);
    return knows;
}

static Visits *visits_of(Block *owner, Stamp access)
{
    uint64_t key =
        join_words(stamp_thread(access) / WARP_SIZE, order_block_of(&owner->order, access));
    if (hmgeti(owner->visits, key) < 0)
        hmput(owner->visits, key, (Visits){0});
    return &hmgetp(owner->visits, key)->value;
}

void lifetime_note_access(Warp *warp, const Op *op, const SharedArray *array, LaneMask lanes)
{
    Block *owner = array->block;
    const AsyncOperation *operation = warp->operation;
    // A copy's own accesses stand for the one that completes it. A product's results are in
    // registers.
    if (operation && (!op->access.is_async || operation->is_repeated || operation->is_product))
        return;
    Visits *visits = NULL;
    Time now = warp->block->order.warps[warp->index].now;
    FOR_LANES_IN (lane, operation ? 1U << operation->lane : lanes) {
        Stamp access = operation ? async_stamp(operation, op)
                                 : stamp_new(now, op->number, 0, false, warp_thread(warp, lane));
        if (owner != warp->block && !knows_of_start(warp, lane, owner))
            report(CAUSE_PEER_NOT_STARTED, array, access);
        else if (owner->state == BLOCK_DONE)
            report(CAUSE_PEER_MAY_HAVE_EXITED, array, access);
        visits = visits ?: visits_of(owner, access);
        visits->stamps[stamp_thread(access) % WARP_SIZE] = access;
        visits->arrays[stamp_thread(access) % WARP_SIZE] = array;
    }
}

void lifetime_check_exit(Block *block)
{
    Clock *known = NULL;
    for (uint32_t i = 0; i < block->warp_count; i++)
        clock_absorb(&known, order_past_of_lanes(&block->order, i, ALL_LANES));
    for (ptrdiff_t i = 0; i < hmlen(block->visits) && run_goes_on(block->run); i++)
        FOR_LANES (lane) {
            const Visits *visits = &block->visits[i].value;
            Stamp access = visits->stamps[lane];
            uint32_t visitor = access ? order_block_of(&block->order, access) : 0;
            if (access && !clock_knows(known, visitor, access) &&
                !clock_knows_as(known, KNOWN_TO_HAVE_RUN, visitor, access))
                report(visitor == real_block(visitor) ? CAUSE_PEER_MAY_HAVE_EXITED
                                                      : CAUSE_EXIT_IN_FLIGHT,
                       visits->arrays[lane], access);
        }
    clock_clear(&known);
}

void lifetime_forget(Block *block)
{
    hmfree(block->visits);
}
