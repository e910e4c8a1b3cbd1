// The clock of a launch that sets a flag is kept, since a thread that sees the flag is ordered
// after everything that the launch was ordered after.
#include "runtime/hazards/hand_over.h"

enum { MOST_SIGNALLERS = 256 };

typedef struct {
    Moment moment;
    StreamClock clock;
} Signaller;

static Signaller signallers[MOST_SIGNALLERS]; // the latest ones
static uint64_t signaller_count;

void hand_over_learn(StreamClock *clock, Moment signal)
{
    stream_clock_raise(clock, signal);
    for (uint64_t i = 0; i < MIN(signaller_count, MOST_SIGNALLERS); i++)
        if (signallers[i].moment.slot == signal.slot && signallers[i].moment.time <= signal.time)
            stream_clock_join(clock, signallers[i].clock);
}

static void keep_signaller(const Work *work)
{
    Signaller *signaller = &signallers[signaller_count++ % MOST_SIGNALLERS];
    arrsetlen(signaller->clock, 0);
    stream_clock_join(&signaller->clock, work->clock);
    signaller->moment = work->signals ? moment_of_signal(work->moment) : work->moment;
    signaller->clock[work->moment.slot] = signaller->moment.time;
}

static void free_arrays(HandOvers *hand_overs)
{
    arrfree(hand_overs->after_waits);
    arrfree(hand_overs->after_end);
    arrfree(hand_overs->waiters);
}

// Whether launches in other streams also wait for these bytes, which makes them a mutex.
static bool is_contested(const Touch *lock, const Work *work)
{
    FOR_EACH (layer, lock->allocation->host->layers)
        if (layer->kind == TOUCH_LOCK && layer->stream != work->stream &&
            history_find_unordered(layer, lock->range, work->clock, &(AccessSpan){0}))
            return true;
    return false;
}

// Even without a fence, a wait is ordered after the launches that precede the signalling launch. A
// ticket or lock might have been taken in the other order, so it orders only what it protects.
static void acquire(HandOvers *hand_overs, const Work *work, const Touch *touch, Stream *stream,
                    const AccessSpan *signal)
{
    bool waits = touch->kind == TOUCH_POLL ||
                 (touch->kind == TOUCH_LOCK && (signal->has_fences || work->started) &&
                  !is_contested(touch, work));
    if (!signal->is_signal || (!waits && !signal->has_fences))
        return;
    Moment moment = {stream->slot, signal->time};
    stream->time_seen = true;
    hand_over_learn(&hand_overs->after_waits, moment);
    if (waits)
        hand_over_learn(&hand_overs->after_end, moment);
}

static void follow(HandOvers *hand_overs, const Work *work, const Touch *touch, const Layer *layer)
{
    bool acquires = touch_reads_flag(touch->kind) && touch_writes(layer->kind);
    bool is_awaited = work->started && touch_writes(touch->kind) && touch_reads_flag(layer->kind);
    if (!acquires && !is_awaited)
        return;
    FOR_RUNS (run, touch->mask, touch->range) {
        Touch part = touch_part(touch, run);
        FOR_UNORDERED (span, layer, run, work->clock) {
            if (acquires)
                acquire(hand_overs, work, &part, layer->stream, &span);
            if (is_awaited)
                arrput(hand_overs->waiters, ((Moment){layer->stream->slot, span.time}));
        }
    }
}

static void follow_all(HandOvers *hand_overs, const Work *work, const Touch *touches)
{
    FOR_EACH (touch, touches) {
        if (touch->kind == TOUCH_READ || touch->allocation->freed)
            continue;
        FOR_EACH (layer, history_rivals(touch, work->stream))
            if (layer->stream != work->stream)
                follow(hand_overs, work, touch, layer);
    }
}

// --- Launches that have set a flag, and are themselves still waiting

typedef struct {
    const Work *work;
    Touch *touches;
} Stalled;

static bool overlap(const Touch *poll, const Touch *signal)
{
    FOR_RUNS (run, poll->mask, poll->range)
        if (signal->range.start < run.end && run.start < signal->range.end)
            return true;
    return false;
}

// `others` have no masks.
static bool polls_for(const Touch *touches, const Touch *others)
{
    FOR_EACH (poll, touches)
        FOR_EACH (signal, poll->kind == TOUCH_POLL || poll->kind == TOUCH_LOCK ? others : NULL)
            if (touch_signals(signal->kind) &&
                (poll->kind != TOUCH_LOCK || signal->kind != TOUCH_LOCK) &&
                signal->allocation == poll->allocation && overlap(poll, signal))
                return true;
    return false;
}

// A wait for such a launch comes after its signal, and after all that it has itself waited for.
static void acquire_from_stalled(HandOvers *hand_overs, const Touch *touches, Stalled *all)
{
    FOR_EACH (stalled, all) {
        const Work *work = stalled->work;
        if (!work || !polls_for(touches, stalled->touches))
            continue;
        stalled->work = NULL;
        HandOvers its = {0};
        stream_clock_join(&its.after_end, work->clock);
        follow_all(&its, work, stalled->touches);
        its.after_end[work->moment.slot] = moment_of_signal(work->moment).time;
        stream_clock_join(&hand_overs->after_waits, its.after_end);
        stream_clock_join(&hand_overs->after_end, its.after_end);
        free_arrays(&its);
        acquire_from_stalled(hand_overs, stalled->touches, all);
    }
}

static void follow_stalled(HandOvers *hand_overs, const Footprint *footprint)
{
    Stalled *all = NULL;
    FOR_EACH (stream, stream_list()) {
        Work *work = (*stream)->first;
        if (work && work != footprint->work && work->started && work->signals &&
            work->type->touches_so_far)
            arrput(all, ((Stalled){work, work->type->touches_so_far(work)}));
    }
    acquire_from_stalled(hand_overs, footprint->touches, all);
    FOR_EACH (stalled, all)
        arrfree(stalled->touches);
    arrfree(all);
}

// --- For a footprint

HandOvers hand_overs_find(const Footprint *footprint)
{
    HandOvers hand_overs = {0};
    follow_all(&hand_overs, footprint->work, footprint->touches);
    if (footprint->launch && footprint->launch->traits->waits_beyond_grid && !queue_is_idle())
        follow_stalled(&hand_overs, footprint);
    return hand_overs;
}

HandOverOrder hand_overs_order(const HandOvers *hand_overs, Access earlier, Access later)
{
    if (later.span.timing & TIMING_AFTER_WAIT &&
        stream_clock_covers(hand_overs->after_waits, access_moment(earlier)))
        return HANDED_TO_LATER;
    if (!(later.span.timing & TIMING_BEFORE_SIGNAL) && !touch_signals(later.kind))
        return HANDED_NOT;
    FOR_EACH (waiter, hand_overs->waiters)
        if (waiter->slot == earlier.stream->slot &&
            (earlier.span.time > ROUND_UP(waiter->time, TIME_STEP) ||
             (earlier.span.timing & TIMING_AFTER_WAIT && earlier.span.time + 1 >= waiter->time)))
            return HANDED_TO_EARLIER;
    return HANDED_NOT;
}

void hand_overs_conclude(HandOvers *hand_overs, const Footprint *footprint)
{
    Work *work = footprint->work;
    stream_clock_join(&work->clock, hand_overs->after_end);
    stream_order_after(work->stream, hand_overs->after_end);
    if (stream_are_several() && (work->signals || !footprint->launch))
        keep_signaller(work);
    free_arrays(hand_overs);
}
