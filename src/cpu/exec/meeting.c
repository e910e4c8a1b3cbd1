// Brings the lanes of a mask together, and reports a mask that disagrees with who calls.
#include "cpu/check/evidence.h"
#include "cpu/check/taint.h"
#include "cpu/isa/collective.h"
#include "cpu/replay/audit.h"

// One lane may wait for a flag and tell the others with a shuffle, as cooperative groups do.
static void perform(const Meeting *meeting)
{
    Warp *warp = meeting->warp;
    const Replay *replay = warp->block->run->replay;
    if (warp->block->kernel->has_clocks)
        exempt(EXEMPT_SHUFFLED_FLAG,
               order_tell_lanes(&warp->block->order, warp->index, meeting->lanes) &&
                   meeting->op->data != &COLLECTIVE_SYNC);
    warp->listeners |= warp->listeners & meeting->lanes ? meeting->lanes : 0;
    if (UNLIKELY(replay && replay->plan.audit))
        audit_collective(warp, meeting->lanes);
    ((const Collective *)meeting->op->data)->perform(meeting);
}

// What comes of a meeting that should not have been held is nobody's further mistake.
static void perform_wrongly(const Meeting *meeting, Cause cause, LaneMask shown)
{
    Warp *warp = meeting->warp;
    Block *block = warp->block;
    uint64_t key = evidence_key(cause, meeting->op, NULL);
    if (!block_is_astray(block) && evidence_is_new(block->worker, key, 1)) {
        Finding *finding = finding_new(cause);
        evidence_add_lane(finding, ROLE_WAIT, warp, meeting->op, first_lane(shown))->threads =
            (uint32_t)__builtin_popcount(shown);
        finding->facts.wait.barriers = block->barriers_passed;
        finding->facts.wait.mask = meeting->mask;
        finding->facts.wait.present = meeting->lanes;
        evidence_send(block->run, key, finding);
    }
    block->excuse = EXEMPT_DIVERGENCE;
    perform(meeting);
    taint_fill(warp, mailbox(COLLECTIVE_RESULT), meeting->lanes, FLAW_EXCUSED);
}

const Op *run_collective(Warp *warp, const Op *op)
{
    const Words *masks = &warp->slots[op->in[0]];
    for (LaneMask left = warp->active; left;) {
        LaneMask mask = masks->lane[first_lane(left)];
        Meeting meeting = {warp, op, left & LANES_WHERE(lane, masks->lane[lane] == mask), mask};
        left &= ~meeting.lanes;
        if (UNLIKELY(meeting.lanes & ~mask))
            perform_wrongly(&meeting, CAUSE_LANE_NOT_IN_MASK, meeting.lanes & ~mask);
        else if (LIKELY(meeting.lanes == (mask & warp->live)))
            perform(&meeting);
        else
            warp_wait_at(warp, meeting.lanes, op, mask);
    }
    return op + 1;
}

static bool is_part_of(const Group *group, const Meeting *meeting)
{
    const Op *op = group->op;
    return op->kind == OP_COLLECTIVE && op->data == meeting->op->data &&
           op->mode == meeting->op->mode && group->key == meeting->mask;
}

static Meeting meeting_of(Warp *warp, const Group *group)
{
    Meeting meeting = {warp, group->op, 0, group->key};
    for (uint32_t i = 0; i < warp->waiting.count; i++)
        if (is_part_of(&warp->waiting.at[i], &meeting))
            meeting.lanes |= warp->waiting.at[i].lanes;
    return meeting;
}

static void dismiss(const Meeting *meeting)
{
    for (uint32_t i = meeting->warp->waiting.count; i-- > 0;)
        if (is_part_of(&meeting->warp->waiting.at[i], meeting))
            warp_wake(meeting->warp, i);
}

bool collectives_settle(Warp *warp)
{
    const Group *lowest = NULL;
    bool others_loop = warp->napping.count;
    for (const Group *group = warp->waiting.at; group < warp->waiting.at + warp->waiting.count;
         group++) {
        others_loop |= group->op->kind == OP_BRANCH;
        if (group->op->kind != OP_COLLECTIVE)
            continue;
        Meeting meeting = meeting_of(warp, group);
        if (meeting.lanes == (meeting.mask & warp->live)) {
            perform(&meeting);
            dismiss(&meeting);
            return true;
        }
        lowest = lowest && lowest->op < group->op ? lowest : group;
    }
    if (!lowest || others_loop)
        return false;

    // The missing lanes wait elsewhere, and for these.
    Meeting meeting = meeting_of(warp, lowest);
    perform_wrongly(&meeting, CAUSE_MASK_LANES_ABSENT, meeting.lanes);
    dismiss(&meeting);
    return true;
}
