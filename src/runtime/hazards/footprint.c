// The data race rule between pieces of work in streams, and between such work and host code.
#include "runtime/hazards/footprint.h"

#include "finding/channel.h"
#include "runtime/hazards/fetch.h"
#include "runtime/hazards/hand_over.h"
#include "runtime/hazards/host_flag.h"
#include "runtime/hazards/scopes.h"
#include "runtime/hazards/unread.h"
#include "runtime/hazards/waits.h"
#include "runtime/launching.h"
#include "runtime/streams/delay.h"
#include "runtime/tensors/cache.h"

static Role role_of(TouchKind kind)
{
    return !touch_writes(kind)                             ? ROLE_READ
           : kind == TOUCH_WRITE || kind == TOUCH_VOLATILE ? ROLE_WRITE
                                                           : ROLE_ATOMIC;
}

enum { WIDEST_FLAG = 8 };

static const HostStack *last_upload; // if no other work or wait has come since

// --- Reports

void footprint_describe_access(Finding *finding, Access access)
{
    const AccessSpan *span = &access.span;
    Role role = role_of(access.kind);
    if (span->site) {
        Place *place = finding_add_site(finding, role, span->site);
        place->operation = finding_text(finding, span->call.name);
        stream_describe(access.stream, place);
        role = ROLE_LAUNCH;
    }
    stream_describe(access.stream,
                    finding_add_host(finding, role, span->call.stack, span->call.name));
}

static void send(uint64_t key, Finding *finding, Allocation *allocation, ByteRange range)
{
    finding->facts.range.bytes = range.end - range.start;
    allocation_describe(allocation, (int64_t)range.start, finding);
    fetch_describe_last_launch(allocation, finding);
    launching_add_notes(finding);
    channel_send(key, finding);
}

// On an H100, only work that immediately followed a large upload was seen to read the old bytes.
static Cause cause_of_race(Access earlier)
{
    if (!earlier.span.upload)
        return CAUSE_UNORDERED_STREAMS;
    return earlier.span.upload == UPLOAD_LARGE && earlier.span.call.stack == last_upload
               ? CAUSE_UPLOAD_UNDER_WAY
               : CAUSE_UPLOAD_NOT_AWAITED;
}

// Two calls that race are one mistake, whichever came first and on however many arrays.
static uint64_t race_key(Cause cause, Access earlier, Access later)
{
    return call_key(cause, earlier.span.call) + call_key(cause, later.span.call);
}

void footprint_report_race(Cause cause, Allocation *allocation, Access earlier, Access later)
{
    uint64_t key = race_key(cause, earlier, later);
    if (cause_severity(cause) == SEVERITY_ERROR)
        allocation->written.excuse = EXEMPT_RACE;
    if (!channel_is_new(key, 1))
        return;
    Finding *finding = finding_new(cause);
    footprint_describe_access(finding, earlier);
    footprint_describe_access(finding, later);
    finding->facts.range.kernel_waits = earlier.span.site && later.span.site &&
                                        (earlier.span.kernel_waits || later.span.kernel_waits);
    ByteRange a = earlier.span.range, b = later.span.range;
    send(key, finding, allocation, (ByteRange){MAX(a.start, b.start), MIN(a.end, b.end)});
}

// With no `free_call`, the access came before the stream-ordered allocation.
static void report_outside_life(Allocation *allocation, Access access, const HostCall *free_call,
                                const Stream *other_stream)
{
    uint64_t key = hash_mix(call_key(CAUSE_OUTSIDE_STREAM_LIFE, access.span.call), !free_call);
    if (!channel_is_new(key, 1))
        return;
    Finding *finding = finding_new(CAUSE_OUTSIDE_STREAM_LIFE);
    footprint_describe_access(finding, access);
    if (free_call) {
        Place *place = finding_add_host(finding, ROLE_FREE, free_call->stack, free_call->name);
        if (other_stream)
            stream_describe(other_stream, place);
    }
    send(key, finding, allocation, access.span.range);
}

void footprint_report_too_early(Allocation *allocation, uint64_t offset, Access earlier,
                                TouchKind kind, const HostStack *stack)
{
    uint64_t key = call_key(CAUSE_HOST_TOO_EARLY, earlier.span.call);
    if (!channel_is_new(key, 1))
        return;
    Finding *finding = finding_new(CAUSE_HOST_TOO_EARLY);
    footprint_describe_access(finding, earlier);
    finding_add_host(finding, role_of(kind), stack, NULL);
    finding->facts.range.kernel_waits = earlier.span.kernel_waits;
    const Site *wait = waits_site_in_kernel(earlier.span.call);
    if (earlier.span.kernel_waits && wait)
        finding_add_site(finding, ROLE_POLL, wait);
    send(key, finding, allocation, (ByteRange){offset, earlier.span.range.end});
}

// --- The rule

bool footprint_conflict(TouchKind a, TouchKind b)
{
    if (!touch_writes(a) && !touch_writes(b))
        return false;
    if (a <= TOUCH_WRITE || b <= TOUCH_WRITE)
        return true;
    // A volatile write sets a flag if the other access waits for it. Otherwise it is a plain write.
    TouchKind other = a == TOUCH_VOLATILE ? b : a;
    return (a == TOUCH_VOLATILE || b == TOUCH_VOLATILE) && other != TOUCH_LOCK &&
           other != TOUCH_POLL;
}

// A read with no loop around it is no wait, so only its size or a fence tells a flag from data.
static bool is_peeked_flag(Access write, Access peek)
{
    ByteRange a = write.span.range, b = peek.span.range;
    return exempt(EXEMPT_PEEKED_FLAG, MIN(a.end, b.end) - MAX(a.start, b.start) <= WIDEST_FLAG ||
                                          write.span.has_fences);
}

// A copy may set a flag that a kernel polls or peeks at. So may any write that a kernel waited for.
static bool sets_flag_for(Access write, Access read, bool has_waited)
{
    bool is_copy = write.kind == TOUCH_WRITE && !write.span.site;
    if (has_waited && touch_reads_flag(read.kind) &&
        (write.kind == TOUCH_WRITE || read.kind == TOUCH_PEEK))
        return true;
    if (read.kind == TOUCH_PEEK)
        return (is_copy || write.kind == TOUCH_VOLATILE) && is_peeked_flag(write, read);
    return is_copy && read.kind == TOUCH_POLL;
}

static bool races(const Work *work, const HandOvers *hand_overs, Access earlier, Access later)
{
    return !sets_flag_for(earlier, later, work->started) && !sets_flag_for(later, earlier, false) &&
           !hand_overs_order(hand_overs, earlier, later);
}

// Each check returns true if it found an error, as opposed to a warning or nothing.

static bool check_against_layer(const Footprint *footprint, const HandOvers *hand_overs,
                                const Touch *touch, const Layer *layer)
{
    const Work *work = footprint->work;
    FOR_UNORDERED (span, layer, touch->range, work->clock) {
        Access earlier = {layer->stream, layer->kind, span},
               access = history_access(footprint, touch);
        bool may_miss = footprint->is_in_part && (span.range.start > touch->range.start ||
                                                  span.range.end < touch->range.end);
        if (may_miss || !races(work, hand_overs, earlier, access))
            continue;
        Cause cause = cause_of_race(earlier);
        footprint_report_race(cause, touch->allocation, earlier, access);
        if (cause == CAUSE_UNORDERED_STREAMS)
            waits_try(race_key(cause, earlier, access), earlier, access, work);
        if (cause != CAUSE_UPLOAD_NOT_AWAITED)
            return true;
    }
    return false;
}

static bool check_touch(const Footprint *footprint, const HandOvers *hand_overs, const Touch *touch)
{
    const Work *work = footprint->work;
    Moment born = state_of(touch->allocation)->born;
    if (!stream_clock_covers(work->clock, born) &&
        !stream_clock_covers(hand_overs->after_waits, born)) {
        Touch first = touch_part(touch, byte_mask_first_run(touch->mask, touch->range));
        report_outside_life(touch->allocation, history_access(footprint, &first), NULL, NULL);
        return true;
    }
    FOR_EACH (layer, history_rivals(touch, work->stream)) {
        if (layer->stream == work->stream || !footprint_conflict(layer->kind, touch->kind) ||
            !history_find_unordered(layer, touch->range, work->clock, &(AccessSpan){0}))
            continue;
        FOR_RUNS (run, touch->mask, touch->range) {
            Touch part = touch_part(touch, run);
            if (check_against_layer(footprint, hand_overs, &part, layer))
                return true;
        }
    }
    if (device_count() > 1)
        FOR_RUNS (run, touch->mask, touch->range) {
            Touch part = touch_part(touch, run);
            if (scopes_check(footprint, hand_overs, &part))
                return true;
        }
    return false;
}

size_t footprint_group_length(const Touch *first, const Touch *end)
{
    const Touch *touch = first;
    while (touch < end && touch->allocation == first->allocation && touch->kind == first->kind &&
           touch->timing == first->timing)
        touch++;
    return touch - first;
}

void footprint_add(const Footprint *footprint)
{
    if (host_flags_assume_unseen_polls())
        stream_clock_join(&footprint->work->clock, stream_host_clock());
    waits_note_call(footprint);
    HandOvers hand_overs = hand_overs_find(footprint);
    host_flags_keep_earlier_values(footprint);

    size_t total = arrlenu(footprint->touches);
    for (size_t first = 0, count = 0; first < total; first += count) {
        const Touch *group = footprint->touches + first;
        count = footprint_group_length(group, footprint->touches + total);
        if (group->allocation->freed)
            continue;
        if (!footprint->launch && !footprint->is_fetch && group->kind == TOUCH_READ)
            unread_give_up(group->allocation);
        for (size_t i = 0; i < count && !check_touch(footprint, &hand_overs, &group[i]);)
            i++;
        if (!footprint->is_in_part)
            history_keep(footprint, group, count);
    }
    if (!footprint->is_in_part)
        cache_check_reuse(footprint);
    last_upload = footprint->upload ? footprint->work->call.stack : NULL;
    hand_overs_conclude(&hand_overs, footprint);
    delay_check_host_accesses(footprint);
    host_flags_watch(footprint);
}

void footprint_check_free(Allocation *allocation, const uint64_t *clock, const Stream *stream,
                          HostCall call)
{
    FOR_EACH (layer, state_of(allocation)->layers) {
        AccessSpan span;
        if (history_find_unordered(layer, (ByteRange){0, allocation->size}, clock, &span))
            report_outside_life(allocation, (Access){layer->stream, layer->kind, span}, &call,
                                stream);
    }
}

void footprint_host_waited(const uint64_t *clock, const HostCall *call)
{
    host_flags_assume_unseen_polls();
    stream_host_learn(clock);
    last_upload = NULL;
    host_flags_settle();
    history_retire(call);
}

// --- Host code

bool footprint_check_host(Allocation *allocation, uint64_t offset, TouchKind kind,
                          const void *instruction)
{
    host_flags_assume_unseen_polls();
    Access earlier;
    if (!history_find_too_early(allocation, (ByteRange){offset, offset + 1}, kind, &earlier)) {
        delay_note_host_access(allocation, offset, kind, instruction);
        return false;
    }
    if (earlier.span.host_flag && host_flag_touch(allocation, offset, earlier, kind, instruction))
        return false;
    footprint_report_too_early(allocation, offset, earlier, kind, host_stack_at_fault(instruction));
    return true;
}

bool footprint_check_host_range(Allocation *allocation, ByteRange range, TouchKind kind,
                                const HostStack *stack)
{
    host_flags_assume_unseen_polls();
    Access earlier;
    if (!history_find_too_early(allocation, range, kind, &earlier))
        return false;
    footprint_report_too_early(allocation, MAX(range.start, earlier.span.range.start), earlier,
                               kind, stack);
    return true;
}
