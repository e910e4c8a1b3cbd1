#include "runtime/hazards/scopes.h"

#define NO_CAUSE CAUSE_COUNT

static bool waits(Access access)
{
    return access.kind == TOUCH_POLL || access.kind == TOUCH_LOCK;
}

// Two updates can lose one, and two threads can take one lock. A flag only may stay unseen.
static Cause judge_atomics(Access earlier, Access later, HandOverOrder order)
{
    if (!earlier.span.is_within_device && !later.span.is_within_device)
        return NO_CAUSE;
    if (waits(earlier) != waits(later))
        return CAUSE_FLAG_ACROSS_DEVICES;
    if (order && !waits(later))
        return NO_CAUSE;
    return touch_writes(earlier.kind) && touch_writes(later.kind) ? CAUSE_ATOMICS_ACROSS_DEVICES
                                                                  : CAUSE_FLAG_ACROSS_DEVICES;
}

// The end of a launch publishes all that it wrote, so only the signalling launch needs the fence.
static Cause judge_data(const HandOvers *hand_overs, Access earlier, Access later,
                        HandOverOrder order)
{
    Moment end = {earlier.stream->slot, ROUND_UP(earlier.span.time, TIME_STEP)};
    if (!order || (order == HANDED_TO_LATER && stream_clock_covers(hand_overs->after_waits, end)))
        return NO_CAUSE;
    Access given = order == HANDED_TO_LATER ? earlier : later,
           taken = order == HANDED_TO_LATER ? later : earlier;
    return given.kind == TOUCH_WRITE && taken.kind == TOUCH_READ && given.span.has_fences &&
                   !given.span.has_system_fences
               ? CAUSE_FENCE_ACROSS_DEVICES
               : NO_CAUSE;
}

static Cause judge(const HandOvers *hand_overs, Access earlier, Access later)
{
    if (!earlier.span.site)
        return NO_CAUSE;
    HandOverOrder order = hand_overs_order(hand_overs, earlier, later);
    return earlier.kind > TOUCH_WRITE && later.kind > TOUCH_WRITE
               ? judge_atomics(earlier, later, order)
               : judge_data(hand_overs, earlier, later, order);
}

bool scopes_check(const Footprint *footprint, const HandOvers *hand_overs, const Touch *touch)
{
    const Work *work = footprint->work;
    Access access = history_access(footprint, touch);
    FOR_EACH (layer, footprint->launch ? touch->allocation->host->layers : NULL) {
        if (layer->stream->device == work->stream->device ||
            (!touch_writes(layer->kind) && !touch_writes(touch->kind)))
            continue;
        FOR_UNORDERED (span, layer, touch->range, work->clock) {
            Access earlier = {layer->stream, layer->kind, span};
            Cause cause = judge(hand_overs, earlier, access);
            if (cause == NO_CAUSE)
                continue;
            footprint_report_race(cause, touch->allocation, earlier, access);
            if (cause != CAUSE_FLAG_ACROSS_DEVICES)
                return true;
        }
    }
    return false;
}
