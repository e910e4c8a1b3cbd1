// What each warp-wide operation computes, and how poison propagates through it.
#include "cpu/isa/collective.h"

#include "cpu/check/taint.h"
#include "cpu/isa/scalar.h"
#include "cpu/memory/lines.h"

enum { VALUE, SECOND, THIRD, RESULT = COLLECTIVE_RESULT, VERDICT };

static const Words *operand(const Rendezvous *rendezvous, Slot slot)
{
    return &rendezvous->warp->slots[mailbox(slot)];
}

ALWAYS_INLINE void set_result(const Rendezvous *rendezvous, Slot slot, const Words *value)
{
    words_blend(&rendezvous->warp->slots[mailbox(slot)], value, rendezvous->lanes);
    taint_clear(rendezvous->warp, mailbox(slot), rendezvous->lanes);
}

// Poisons the result in all lanes if any lane's operand is uninitialized.
static void poison_from(const Rendezvous *rendezvous, Slot slot, LaneMask sources, Word bits)
{
    if (!sources)
        return;
    Poison poison =
        poison_computed(taint_get(rendezvous->warp, mailbox(slot), first_lane(sources)));
    taint_fill(rendezvous->warp, mailbox(RESULT), rendezvous->lanes, (Poison){bits, poison.origin});
}

static void poison_from_any(const Rendezvous *rendezvous, Slot slot)
{
    poison_from(rendezvous, slot, taint_lanes(rendezvous->warp, mailbox(slot)) & rendezvous->lanes,
                ALL_BITS);
}

// --- Shuffles

static void shuffle_poison(const Rendezvous *rendezvous, const Words *sources, LaneMask from_absent)
{
    Warp *warp = rendezvous->warp;
    FOR_LANES_IN (lane, rendezvous->lanes) {
        Poison poison = taint_get(warp, mailbox(SECOND), lane);
        if (poison.bits)
            poison = poison_computed(poison);
        else if (from_absent >> lane & 1)
            poison = taint_absent_lane(warp, rendezvous->op, lane);
        else
            poison = taint_get(warp, mailbox(VALUE), sources->lane[lane]);
        taint_set(warp, mailbox(RESULT), lane, poison);
    }
}

ALWAYS_INLINE void shuffle_by(const Rendezvous *rendezvous, int mode)
{
    LaneMask lanes = rendezvous->lanes;
    const Words *values = operand(rendezvous, VALUE);
    const Words *amounts = operand(rendezvous, SECOND), *limits = operand(rendezvous, THIRD);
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
    words_permute(&results, values, &sources);
    LaneMask from_absent =
        lanes == ALL_LANES ? 0 : lanes & LANES_WHERE(lane, (~lanes >> sources.lane[lane] & 1));
    FOR_LANES_IN (lane, from_absent)
        results.lane[lane] = 0;

    set_result(rendezvous, RESULT, &results);
    set_result(rendezvous, VERDICT, &in_range);
    if (UNLIKELY(from_absent || rendezvous->warp->taint.slots))
        shuffle_poison(rendezvous, &sources, from_absent);
}

static void shuffle(const Rendezvous *rendezvous)
{
    int mode = rendezvous->op->mode;
    if (mode == SHUFFLE_UP)
        shuffle_by(rendezvous, SHUFFLE_UP);
    else if (mode == SHUFFLE_DOWN)
        shuffle_by(rendezvous, SHUFFLE_DOWN);
    else if (mode == SHUFFLE_BUTTERFLY)
        shuffle_by(rendezvous, SHUFFLE_BUTTERFLY);
    else
        shuffle_by(rendezvous, SHUFFLE_INDEX);
}

// --- Votes

static void vote(const Rendezvous *rendezvous)
{
    LaneMask true_lanes = lanes_set(operand(rendezvous, VALUE)) & rendezvous->lanes,
             false_lanes = rendezvous->lanes & ~true_lanes;
    LaneMask doubtful = taint_doubtful(rendezvous->warp, mailbox(VALUE), rendezvous->lanes);
    bool some_true = true_lanes & ~doubtful, some_false = false_lanes & ~doubtful;
    const struct {
        Word result, doubt;
    } outcomes[] = {
        [VOTE_ALL] = {!false_lanes, !some_false},
        [VOTE_ANY] = {true_lanes != 0, !some_true},
        [VOTE_UNIFORM] = {!true_lanes || !false_lanes, !(some_true && some_false)},
        [VOTE_BALLOT] = {true_lanes, doubtful},
    };
    Words result = words_of(outcomes[rendezvous->op->mode].result);
    set_result(rendezvous, RESULT, &result);
    poison_from(rendezvous, VALUE, doubtful, outcomes[rendezvous->op->mode].doubt);
}

static void match(const Rendezvous *rendezvous)
{
    const Words *low = operand(rendezvous, VALUE), *high = operand(rendezvous, SECOND);
    Words peers = {0}, are_all = {0};
    FOR_LANES_IN (own, rendezvous->lanes) {
        LaneMask same =
            rendezvous->lanes & LANES_WHERE(lane, (low->lane[lane] == low->lane[own]) &
                                                      (high->lane[lane] == high->lane[own]));
        are_all.lane[own] = same == rendezvous->lanes;
        peers.lane[own] = rendezvous->op->mode == MATCH_ANY || are_all.lane[own] ? same : 0;
    }
    set_result(rendezvous, RESULT, &peers);
    set_result(rendezvous, VERDICT, &are_all);
    poison_from_any(rendezvous, VALUE);
    poison_from_any(rendezvous, SECOND);
}

// --- Reductions

static Word combine_floats(int mode, f32 a, f32 b)
{
    bool is_min = mode == REDUCE_FLOAT_MIN || mode == REDUCE_MIN_OR_NAN;
    f32 result = is_min ? FLOAT_MIN(u32, a, b) : FLOAT_MAX(u32, a, b);
    return canonical_bits(mode >= REDUCE_MIN_OR_NAN && (a != a || b != b) ? NAN : result);
}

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
    case REDUCE_SIGNED_MAX:
        return (int32_t)a > (int32_t)b ? a : b;
    default:
        return combine_floats(mode, BIT_CAST(f32, a), BIT_CAST(f32, b));
    }
}

static void reduce(const Rendezvous *rendezvous)
{
    const Words *values = operand(rendezvous, VALUE);
    Word total = values->lane[first_lane(rendezvous->lanes)];
    FOR_LANES_IN (lane, rendezvous->lanes & (rendezvous->lanes - 1))
        total = combine(rendezvous->op->mode, total, values->lane[lane]);
    Words result = words_of(total);
    set_result(rendezvous, RESULT, &result);
    poison_from_any(rendezvous, VALUE);
}

// PTX does not say which lane is elected. A GPU takes the lowest, and libraries rely on that.
static void elect(const Rendezvous *rendezvous)
{
    Words leader = words_of(first_lane(rendezvous->lanes)), is_leader = {0};
    is_leader.lane[first_lane(rendezvous->lanes)] = true;
    set_result(rendezvous, RESULT, &leader);
    set_result(rendezvous, VERDICT, &is_leader);
}

static void synchronize(const Rendezvous *rendezvous)
{
    const Warp *warp = rendezvous->warp;
    LaneMask lanes = rendezvous->mask | rendezvous->lanes;
    order_sync_warp(&warp->block->order, warp->index,
                    (lanes | ~warp->present) == ALL_LANES ? ALL_LANES : lanes);
}

const Collective COLLECTIVE_SHUFFLE = {shuffle}, COLLECTIVE_VOTE = {vote},
                 COLLECTIVE_MATCH = {match}, COLLECTIVE_REDUCE = {reduce},
                 COLLECTIVE_ELECT = {elect}, COLLECTIVE_SYNC = {synchronize};
