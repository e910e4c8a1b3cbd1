#include "cpu/check/subscript_check.h"

#include "cpu/check/taint.h"
#include "cpu/profile/profile.h"
#include "finding/channel.h"

// The lanes in which the index is not plainly below the extent.
static LaneMask lanes_to_judge(const Warp *warp, const Op *axis)
{
    const Words *low = &warp->slots[axis->in[0]], *high = &warp->slots[axis->in[1]],
                *extent = &warp->slots[axis->in[2]];
    Part beyond = {0};
    FOR_PARTS (i)
        beyond |= high->part[i] | (Part)(low->part[i] >= extent->part[i]);
    if (LIKELY(IS_ZERO(beyond)))
        return 0;
    return ~PARTS_WHERE(i, IS_BELOW(low->part[i], extent->part[i])) | lanes_set(high);
}

// False if one of them is uninitialized, which the access itself reports.
static bool gather(const Warp *warp, const Op *op, uint32_t lane, int64_t *values)
{
    const SubscriptCheck *check = op->data;
    for (const Op *holder = op; holder <= op + check->subscript->rank; holder++)
        for (int i = 0; i < holder->inputs; i += 2) {
            if (taint_get(warp, holder->in[i], lane).bits)
                return false;
            *values++ = (int64_t)join_words(warp->slots[holder->in[i]].lane[lane],
                                            warp->slots[holder->in[i + 1]].lane[lane]);
        }
    return true;
}

static Finding *describe(const Warp *warp, const Subscript *subscript, uint32_t lane,
                         const int64_t *values)
{
    const Block *block = warp->block;
    Finding *finding = subscript_finding(subscript, values, block->run->launch, block->id,
                                         warp_thread(warp, lane));
    evidence_describe_launch(block->run, finding);
    return finding;
}

static void report_outside(Warp *warp, const Subscript *subscript, uint32_t lane,
                           const int64_t *values, uint64_t address)
{
    uint64_t key = subscript_key(subscript, CAUSE_INDEX_OUTSIDE);
    if (!evidence_is_new(warp->block->worker, key, 1))
        return;
    Finding *finding = describe(warp, subscript, lane, values);
    address = subscript->shared ? join_words((Word)address, HIGH_SHARED) : address;
    if (finding->memory.kind)
        profile_request(warp->block->run,
                        (ProfileRequest){key, .subscript = subscript->site, .address = address,
                                         .start = address - finding->memory.offset,
                                         .block = warp->block->id});
    channel_send(key, finding);
}

// Keeps the launch's first wrapped index, and sends it once a plain one has been seen too.
static void note_wrap(Warp *warp, SubscriptCheck *check, uint32_t lane, const int64_t *values)
{
    uint64_t launch = warp->block->run->launch->number,
             key = subscript_key(check->subscript, CAUSE_INDEX_WRAPS);
    spin_lock(&check->lock);
    if (check->plain_in == launch) {
        if (channel_is_new(key, 1))
            channel_send(key, describe(warp, check->subscript, lane, values));
    } else if (!check->wrapped || check->wrapped->launch.number != launch) {
        free(check->wrapped);
        check->wrapped = describe(warp, check->subscript, lane, values);
    }
    spin_unlock(&check->lock);
}

static void note_plain(SubscriptCheck *check, uint64_t launch)
{
    uint64_t key = subscript_key(check->subscript, CAUSE_INDEX_WRAPS);
    spin_lock(&check->lock);
    check->plain_in = launch;
    if (check->wrapped && check->wrapped->launch.number == launch && channel_is_new(key, 1))
        channel_send(key, check->wrapped);
    else
        free(check->wrapped);
    check->wrapped = NULL;
    spin_unlock(&check->lock);
}

// Returns those of the lanes that are in bounds, with no varying index that wraps.
__attribute__((noinline)) static LaneMask judge(Warp *warp, const Op *op, LaneMask lanes)
{
    SubscriptCheck *check = (SubscriptCheck *)op->data;
    LaneMask plain = 0;
    FOR_LANES_IN (lane, lanes) {
        int64_t values[SUBSCRIPT_MAX_VALUES];
        if (!gather(warp, op, lane, values))
            continue;
        SubscriptVerdict verdict = subscript_judge(check->subscript, values);
        if (verdict.outside)
            report_outside(warp, check->subscript, lane, values, verdict.address);
        else if (!verdict.wrapped)
            plain |= 1U << lane;
        else if (!warp->block->run->launch->is_unchecked)
            note_wrap(warp, check, lane, values);
    }
    return plain;
}

const Op *run_subscript(Warp *warp, const Op *op)
{
    SubscriptCheck *check = (SubscriptCheck *)op->data;
    const Subscript *subscript = check->subscript;
    LaneMask doubtful = 0;
    FOR_LANES_IN (axis, subscript->checked)
        doubtful |= lanes_to_judge(warp, op + 1 + axis) & warp->active;
    LaneMask plain = warp->active & ~doubtful;
    if (UNLIKELY(doubtful))
        plain |= judge(warp, op, doubtful);
    const Launch *launch = warp->block->run->launch;
    if (UNLIKELY(check->plain_in != launch->number) && plain && !launch->is_unchecked)
        note_plain(check, launch->number);
    return op + 1 + subscript->rank;
}
