// What each warp-wide operation computes, and how unwritten values pass through it.
#include "cpu/isa/collective.h"

#include "cpu/check/evidence.h"
#include "cpu/check/taint.h"

enum { VALUE, SECOND, THIRD, RESULT = COLLECTIVE_RESULT, VERDICT };

static const Words *operand(const Meeting *meeting, Slot slot)
{
    return &meeting->warp->slots[mailbox(slot)];
}

static void set_result(const Meeting *meeting, Slot slot, const Words *value)
{
    words_blend(&meeting->warp->slots[mailbox(slot)], value, meeting->lanes);
    taint_clear(meeting->warp, mailbox(slot), meeting->lanes);
}

// Spoils the result in all lanes if any lane's operand is unwritten.
static void spoil_from(const Meeting *meeting, Slot slot, LaneMask sources, Word bits)
{
    if (!sources)
        return;
    Flaw flaw = flaw_computed(taint_get(meeting->warp, mailbox(slot), first_lane(sources)));
    taint_fill(meeting->warp, mailbox(RESULT), meeting->lanes, (Flaw){bits, flaw.origin});
}

static void spoil_from_any(const Meeting *meeting, Slot slot)
{
    spoil_from(meeting, slot, taint_lanes(meeting->warp, mailbox(slot)) & meeting->lanes, ALL_BITS);
}

// --- Shuffles

static void shuffle_flaws(const Meeting *meeting, const Words *sources, LaneMask from_absent)
{
    Warp *warp = meeting->warp;
    FOR_LANES_IN (lane, meeting->lanes) {
        Flaw flaw = taint_get(warp, mailbox(SECOND), lane);
        if (flaw.bits)
            flaw = flaw_computed(flaw);
        else if (from_absent >> lane & 1)
            flaw = taint_absent_lane(warp, meeting->op, lane);
        else
            flaw = taint_get(warp, mailbox(VALUE), sources->lane[lane]);
        taint_set(warp, mailbox(RESULT), lane, flaw);
    }
}

static void shuffle(const Meeting *meeting)
{
    int mode = meeting->op->mode;
    LaneMask lanes = meeting->lanes;
    const Words *values = operand(meeting, VALUE);
    const Words *amounts = operand(meeting, SECOND), *limits = operand(meeting, THIRD);
    Words sources, in_range, results;
    FOR_LANES (lane) {
        int32_t own = (int32_t)lane, amount = (int32_t)(amounts->lane[lane] % WARP_SIZE);
        int32_t segment = (int32_t)((limits->lane[lane] >> 8) % WARP_SIZE);
        int32_t limit = (own & segment) | ((int32_t)(limits->lane[lane] % WARP_SIZE) & ~segment);
        int32_t source = mode == SHUFFLE_UP          ? own - amount
                         : mode == SHUFFLE_DOWN      ? own + amount
                         : mode == SHUFFLE_BUTTERFLY ? own ^ amount
                                                     : (own & segment) | (amount & ~segment);
        in_range.lane[lane] = mode == SHUFFLE_UP ? source >= limit : source <= limit;
        sources.lane[lane] = (Word)(in_range.lane[lane] ? source : own);
    }
    FOR_LANES (lane)
        results.lane[lane] = values->lane[sources.lane[lane]];
    LaneMask from_absent = lanes & LANES_WHERE(lane, (~lanes >> sources.lane[lane] & 1));
    FOR_LANES_IN (lane, from_absent)
        results.lane[lane] = 0;

    set_result(meeting, RESULT, &results);
    set_result(meeting, VERDICT, &in_range);
    if (UNLIKELY(from_absent || meeting->warp->taint.slots))
        shuffle_flaws(meeting, &sources, from_absent);
}

// --- Votes

static void vote(const Meeting *meeting)
{
    LaneMask ayes = lanes_set(operand(meeting, VALUE)) & meeting->lanes,
             noes = meeting->lanes & ~ayes;
    LaneMask doubtful = taint_doubtful(meeting->warp, mailbox(VALUE), meeting->lanes);
    bool some_aye = ayes & ~doubtful, some_no = noes & ~doubtful;
    const struct {
        Word result, doubt;
    } outcomes[] = {
        [VOTE_ALL] = {!noes, !some_no},
        [VOTE_ANY] = {ayes != 0, !some_aye},
        [VOTE_UNIFORM] = {!ayes || !noes, !(some_aye && some_no)},
        [VOTE_BALLOT] = {ayes, doubtful},
    };
    Words result = words_of(outcomes[meeting->op->mode].result);
    set_result(meeting, RESULT, &result);
    spoil_from(meeting, VALUE, doubtful, outcomes[meeting->op->mode].doubt);
}

static void match(const Meeting *meeting)
{
    const Words *low = operand(meeting, VALUE), *high = operand(meeting, SECOND);
    Words peers = {0}, are_all = {0};
    FOR_LANES_IN (own, meeting->lanes) {
        LaneMask same =
            meeting->lanes & LANES_WHERE(lane, (low->lane[lane] == low->lane[own]) &
                                                   (high->lane[lane] == high->lane[own]));
        are_all.lane[own] = same == meeting->lanes;
        peers.lane[own] = meeting->op->mode == MATCH_ANY || are_all.lane[own] ? same : 0;
    }
    set_result(meeting, RESULT, &peers);
    set_result(meeting, VERDICT, &are_all);
    spoil_from_any(meeting, VALUE);
    spoil_from_any(meeting, SECOND);
}

// --- Reductions

static Word combine(int mode, Word a, Word b)
{
    switch (mode) {
    case REDUCE_ADD:
        return a + b;
    case REDUCE_AND:
        return a & b;
    case REDUCE_OR:
        return a | b;
    case REDUCE_XOR:
        return a ^ b;
    case REDUCE_MIN:
        return MIN(a, b);
    case REDUCE_MAX:
        return MAX(a, b);
    case REDUCE_SIGNED_MIN:
        return (int32_t)a < (int32_t)b ? a : b;
    default:
        return (int32_t)a > (int32_t)b ? a : b;
    }
}

static void reduce(const Meeting *meeting)
{
    const Words *values = operand(meeting, VALUE);
    Word total = values->lane[first_lane(meeting->lanes)];
    FOR_LANES_IN (lane, meeting->lanes & (meeting->lanes - 1))
        total = combine(meeting->op->mode, total, values->lane[lane]);
    Words result = words_of(total);
    set_result(meeting, RESULT, &result);
    spoil_from_any(meeting, VALUE);
}

static void synchronise(const Meeting *meeting)
{
    const Warp *warp = meeting->warp;
    LaneMask lanes = meeting->mask | meeting->lanes;
    order_sync_warp(&warp->block->order, warp->index,
                    (lanes | ~warp->present) == ALL_LANES ? ALL_LANES : lanes);
}

const Collective COLLECTIVE_SHUFFLE = {shuffle}, COLLECTIVE_VOTE = {vote},
                 COLLECTIVE_MATCH = {match}, COLLECTIVE_REDUCE = {reduce},
                 COLLECTIVE_SYNC = {synchronise};
