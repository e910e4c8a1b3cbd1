// Gathers the lanes of a warp collective, and reports a mask that differs from the calling lanes.
#include "cpu/check/evidence.h"
#include "cpu/check/taint.h"
#include "cpu/isa/collective.h"
#include "cpu/replay/audit.h"

// One lane may wait for a flag and tell the others with a shuffle, as cooperative groups do.
static void perform(const Rendezvous *rendezvous)
{
    Warp *warp = rendezvous->warp;
    const Replay *replay = warp->block->run->replay;
    if (warp->block->kernel->has_clocks)
        exempt(EXEMPT_SHUFFLED_FLAG,
               order_share_acquired(&warp->block->order, warp->index, rendezvous->lanes) &&
                   rendezvous->op->data != &COLLECTIVE_SYNC);
    warp->flag_readers |= warp->flag_readers & rendezvous->lanes ? rendezvous->lanes : 0;
    if (UNLIKELY(replay) && rendezvous->op->data == &COLLECTIVE_SYNC)
        trial_note_absence(warp, rendezvous->op, rendezvous->mask & warp->present & ~warp->live);
    if (UNLIKELY(replay && replay->plan.audit))
        audit_collective(warp, rendezvous->lanes);
    ((const Collective *)rendezvous->op->data)->perform(rendezvous);
}

// Reports a bad mask. The result is poisoned, so that using it causes no further findings.
static void perform_wrongly(const Rendezvous *rendezvous, Cause cause, LaneMask shown)
{
    Warp *warp = rendezvous->warp;
    Block *block = warp->block;
    uint64_t key = evidence_key(cause, rendezvous->op, NULL);
    if (!block_is_astray(block) && evidence_is_new(block->worker, key, 1)) {
        Finding *finding = finding_new(cause);
        evidence_add_lane(finding, ROLE_WAIT, warp, rendezvous->op, first_lane(shown))->threads =
            (uint32_t)__builtin_popcount(shown);
        finding->facts.wait.barriers = block->barriers_passed;
        finding->facts.wait.mask = rendezvous->mask;
        finding->facts.wait.present = rendezvous->lanes;
        evidence_send(block->run, key, finding);
    }
    block->excuse = EXEMPT_DIVERGENCE;
    perform(rendezvous);
    taint_fill(warp, mailbox(COLLECTIVE_RESULT), rendezvous->lanes, POISON_EXCUSED);
}

const Op *run_collective(Warp *warp, const Op *op)
{
    const Words *masks = &warp->slots[op->in[0]];
    for (LaneMask left = warp->active; left;) {
        LaneMask mask = masks->lane[first_lane(left)];
        Rendezvous rendezvous = {warp, op, left & lanes_holding(masks, mask), mask};
        left &= ~rendezvous.lanes;
        if (UNLIKELY(rendezvous.lanes & ~mask))
            perform_wrongly(&rendezvous, CAUSE_LANE_NOT_IN_MASK, rendezvous.lanes & ~mask);
        else if (LIKELY(rendezvous.lanes == (mask & warp->live)))
            perform(&rendezvous);
        else
            warp_wait_at(warp, rendezvous.lanes, op, mask);
    }
    return op + 1;
}

static bool is_part_of(const Group *group, const Rendezvous *rendezvous)
{
    const Op *op = group->op;
    return op->kind == OP_COLLECTIVE && op->data == rendezvous->op->data &&
           op->mode == rendezvous->op->mode && group->key == rendezvous->mask;
}

static Rendezvous rendezvous_of(Warp *warp, const Group *group)
{
    Rendezvous rendezvous = {warp, group->op, 0, group->key};
    FOR_GROUPS (other, &warp->waiting)
        if (is_part_of(other, &rendezvous))
            rendezvous.lanes |= other->lanes;
    return rendezvous;
}

static void dismiss(const Rendezvous *rendezvous)
{
    for (uint32_t i = rendezvous->warp->waiting.count; i-- > 0;)
        if (is_part_of(&rendezvous->warp->waiting.at[i], rendezvous))
            warp_wake(rendezvous->warp, i);
}

bool collectives_settle(Warp *warp)
{
    const Group *lowest = NULL;
    bool others_loop = warp->yielded_lanes.count;
    FOR_GROUPS (group, &warp->waiting) {
        others_loop |= group->op->kind == OP_BRANCH;
        if (group->op->kind != OP_COLLECTIVE)
            continue;
        Rendezvous rendezvous = rendezvous_of(warp, group);
        if (rendezvous.lanes == (rendezvous.mask & warp->live)) {
            perform(&rendezvous);
            dismiss(&rendezvous);
            return true;
        }
        lowest = lowest && lowest->op < group->op ? lowest : group;
    }
    if (!lowest || others_loop)
        return false;

    // The missing lanes are blocked elsewhere, waiting for these lanes.
    Rendezvous rendezvous = rendezvous_of(warp, lowest);
    perform_wrongly(&rendezvous, CAUSE_MASK_LANES_ABSENT, rendezvous.lanes);
    dismiss(&rendezvous);
    return true;
}
