// An allocation has a layer of spans for each stream and each way of touching it. Within a layer
// the latest access to a byte stands for the earlier ones: whatever follows it follows them.
#include "host/footprint.h"

#include "check/origin.h"
#include "finding/channel.h"
#include "host/fetch.h"
#include "host/guard.h"

// A layer that grows by this many spans more than one piece of work needs forgets its older half,
// so that endless scattered work with no wait takes bounded time and memory.
enum { SPARE_SPANS = 1 << 14 };

typedef struct Layer {
    Stream *stream;
    TouchKind kind;
    uint64_t oldest; // no span has an earlier time
    size_t limit;
    Spans spans;
} Layer;

// One side of a race.
typedef struct {
    const Stream *stream;
    TouchKind kind;
    Span span;
} Access;

static const Role roles[TOUCH_COUNT] = {
    [TOUCH_READ] = ROLE_READ, [TOUCH_WRITE] = ROLE_WRITE, [TOUCH_ATOMIC] = ROLE_ATOMIC};

static Allocation **busy; // those with layers

// --- Reports

static void describe_access(Finding *finding, Access access)
{
    const Span *span = &access.span;
    Role role = roles[access.kind];
    if (span->site) {
        Place *place = finding_add_site(finding, role, span->site);
        place->operation = finding_text(finding, span->call.name);
        stream_describe(access.stream, finding, place);
        role = ROLE_LAUNCH;
    }
    stream_describe(access.stream, finding,
                    finding_add_host(finding, role, span->call.stack, span->call.name));
}

static void send(uint64_t key, Finding *finding, Allocation *allocation, ByteRange range)
{
    finding->facts.range.bytes = range.end - range.start;
    allocation_describe(allocation, (int64_t)range.start, finding);
    fetch_describe_last_launch(allocation, finding);
    channel_send(key, finding);
}

// Two calls that race are one mistake, whichever came first and on however many arrays.
static void report_race(Allocation *allocation, Access earlier, Access later)
{
    uint64_t key = call_key(CAUSE_UNORDERED_STREAMS, earlier.span.call) +
                   call_key(CAUSE_UNORDERED_STREAMS, later.span.call);
    allocation->written.excused = true;
    if (!channel_is_new(key, 1))
        return;
    Finding *finding = finding_new(CAUSE_UNORDERED_STREAMS);
    describe_access(finding, earlier);
    describe_access(finding, later);
    ByteRange a = earlier.span.range, b = later.span.range;
    send(key, finding, allocation, (ByteRange){MAX(a.start, b.start), MIN(a.end, b.end)});
}

// With no `free_call`, the access came too early.
static void report_outside_life(Allocation *allocation, Access access, const HostCall *free_call,
                                const Stream *other_stream)
{
    uint64_t key = hash_mix(call_key(CAUSE_OUTSIDE_STREAM_LIFE, access.span.call), !free_call);
    if (!channel_is_new(key, 1))
        return;
    Finding *finding = finding_new(CAUSE_OUTSIDE_STREAM_LIFE);
    describe_access(finding, access);
    if (free_call) {
        Place *place = finding_add_host(finding, ROLE_FREE, free_call->stack, free_call->name);
        if (other_stream)
            stream_describe(other_stream, finding, place);
    }
    send(key, finding, allocation, access.span.range);
}

// --- The rule

static bool kinds_conflict(TouchKind a, TouchKind b)
{
    return a != b || a == TOUCH_WRITE;
}

// A flag is there to be touched by others while its launch runs.
static bool is_flag(TouchKind kind, const Span *span)
{
    return kind == TOUCH_ATOMIC && span->signals;
}

// A span of the layer that overlaps the range and that the clock does not cover.
static const Span *find_unordered(const Layer *layer, ByteRange range, const uint64_t *clock)
{
    const Span *end = layer->spans + arrlen(layer->spans);
    for (const Span *span = layer->spans + spans_search(layer->spans, range.start);
         span < end && span->range.start < range.end; span++)
        if (!stream_clock_covers(clock, (Moment){layer->stream->slot, span->time}))
            return span;
    return NULL;
}

static Span span_of(const Footprint *footprint, const Touch *touch)
{
    Span span = {.range = touch->range,
                 .time = footprint->work->moment.time,
                 .call = footprint->work->call,
                 .has_fences = footprint->has_fences,
                 .signals = footprint->signals};
    if (footprint->launch) {
        span.call.name = footprint->launch->kernel->name;
        span.site = touch->site ? touch->site : footprint->launch->kernel->site;
    }
    return span;
}

// Launches that touch one flag atomically, with fences, may have handed data over through it.
static void follow_handoffs(const Footprint *footprint, const Touch *flag)
{
    Work *work = footprint->work;
    FOR_EACH (layer, state_of(flag->allocation)->layers) {
        if (layer->kind != TOUCH_ATOMIC || layer->stream == work->stream)
            continue;
        const Span *other = find_unordered(layer, flag->range, work->clock);
        if (!other || !(other->has_fences || footprint->has_fences))
            continue;
        Moment moment = {layer->stream->slot, other->time};
        layer->stream->time_seen = true;
        stream_clock_raise(&work->clock, moment);
        stream_clock_raise(&work->stream->clock, moment);
    }
}

// True if it races.
static bool check_touch(const Footprint *footprint, const Touch *touch)
{
    const Work *work = footprint->work;
    HostState *state = state_of(touch->allocation);
    Access access = {work->stream, touch->kind, span_of(footprint, touch)};
    if (!stream_clock_covers(work->clock, state->born)) {
        report_outside_life(touch->allocation, access, NULL, NULL);
        return true;
    }
    if (work->started && is_flag(access.kind, &access.span))
        return false; // it waited for whoever wrote this

    FOR_EACH (layer, state->layers) {
        if (layer->stream == work->stream || !kinds_conflict(layer->kind, touch->kind))
            continue;
        const Span *other = find_unordered(layer, touch->range, work->clock);
        if (other) {
            report_race(touch->allocation, (Access){layer->stream, layer->kind, *other}, access);
            return true;
        }
    }
    return false;
}

// --- Keeping and forgetting

static Layer *layer_for(Allocation *allocation, const Work *work, TouchKind kind)
{
    HostState *state = state_of(allocation);
    FOR_EACH (layer, state->layers)
        if (layer->stream == work->stream && layer->kind == kind)
            return layer;
    if (!state->layers)
        arrput(busy, allocation);
    arrput(state->layers, ((Layer){work->stream, kind, .oldest = work->moment.time}));
    return &arrlast(state->layers);
}

// Time cannot tell work apart that nothing looked between, so there the lower offsets go.
static void forget_older_half(Layer *layer, uint64_t now)
{
    uint64_t middle = layer->oldest + (now - layer->oldest) / 2;
    size_t kept = 0, excess = arrlenu(layer->spans) / 2;
    FOR_EACH (span, layer->spans) {
        if (span->time <= middle && excess > 0)
            excess--;
        else
            layer->spans[kept++] = *span;
    }
    arrsetlen(layer->spans, kept);
    if (excess > 0)
        layer->oldest = middle + 1;
}

// The touches are of one kind in one allocation.
static void keep(const Footprint *footprint, const Touch *touches, size_t count)
{
    Allocation *allocation = touches->allocation;
    Layer *layer = layer_for(allocation, footprint->work, touches->kind);
    ByteRange changed = {touches->range.start, touches[count - 1].range.end};
    layer->limit = MAX(layer->limit, 2 * count + SPARE_SPANS);
    if (arrlenu(layer->spans) > layer->limit) {
        forget_older_half(layer, footprint->work->moment.time);
        changed = (ByteRange){0, allocation->size};
    }

    Span *fresh = NEW_ARRAY(Span, count);
    for (size_t i = 0; i < count; i++)
        fresh[i] = span_of(footprint, &touches[i]);
    spans_overlay(&layer->spans, fresh, count);
    free(fresh);
    guard_update(allocation, changed);
}

static size_t group_length(const Touch *first, const Touch *end)
{
    const Touch *touch = first;
    while (touch < end && touch->allocation == first->allocation && touch->kind == first->kind)
        touch++;
    return touch - first;
}

void footprint_add(const Footprint *footprint)
{
    bool tells_host = false;
    FOR_EACH (touch, footprint->touches) {
        if (touch->kind != TOUCH_ATOMIC || touch->allocation->freed)
            continue;
        follow_handoffs(footprint, touch);
        tells_host |= footprint->has_fences && touch->allocation->host_visible;
    }

    size_t total = arrlenu(footprint->touches);
    for (size_t first = 0, count = 0; first < total; first += count) {
        const Touch *group = footprint->touches + first;
        count = group_length(group, footprint->touches + total);
        if (group->allocation->freed)
            continue;
        for (size_t i = 0; i < count && !check_touch(footprint, &group[i]);)
            i++;
        keep(footprint, group, count);
    }

    // Whether the host polls that flag cannot be seen, so it is taken to.
    if (tells_host) {
        footprint->work->stream->time_seen = true;
        footprint_host_waited(footprint->work->clock, &footprint->work->call);
    }
}

void footprint_check_free(Allocation *allocation, const uint64_t *clock, const Stream *stream,
                          HostCall call)
{
    FOR_EACH (layer, state_of(allocation)->layers) {
        const Span *span = find_unordered(layer, (ByteRange){0, allocation->size}, clock);
        if (span)
            report_outside_life(allocation, (Access){layer->stream, layer->kind, *span}, &call,
                                stream);
    }
}

void footprint_forget(Allocation *allocation)
{
    HostState *state = state_of(allocation);
    if (!state->layers)
        return;
    FOR_EACH (layer, state->layers)
        arrfree(layer->spans);
    arrfree(state->layers);
    for (ptrdiff_t i = arrlen(busy) - 1; i >= 0; i--) {
        if (busy[i] == allocation) {
            arrdelswap(busy, i);
            break;
        }
    }
}

// From here on the host may overwrite these bytes unseen, so they count as written.
static void hand_to_host(Allocation *allocation, ByteRange range, const HostCall *call)
{
    if (allocation->written.has_computed) {
        HostCall wait = call ? *call : call_site();
        origin_check_fetch(allocation, range, &wait);
    }
    written_mark(&allocation->written, range.start, range.end - range.start);
}

// Widens `changed` to hold the spans that it drops.
static void retire_spans(Allocation *allocation, Layer *layer, const HostCall *call,
                         ByteRange *changed)
{
    uint64_t waited = stream_clock_time(stream_host_clock(), layer->stream->slot);
    if (waited < layer->oldest)
        return;
    size_t kept = 0;
    FOR_EACH (span, layer->spans) {
        if (span->time > waited) {
            layer->spans[kept++] = *span;
            continue;
        }
        if (allocation->host_visible && layer->kind != TOUCH_READ)
            hand_to_host(allocation, span->range, call);
        changed->start = MIN(changed->start, span->range.start);
        changed->end = MAX(changed->end, span->range.end);
    }
    arrsetlen(layer->spans, kept);
    layer->oldest = waited + 1;
}

static void retire(Allocation *allocation, const HostCall *call)
{
    HostState *state = allocation->host;
    ByteRange changed = {allocation->size, 0};
    for (ptrdiff_t i = arrlen(state->layers) - 1; i >= 0; i--) {
        retire_spans(allocation, &state->layers[i], call, &changed);
        if (arrlen(state->layers[i].spans) == 0) {
            arrfree(state->layers[i].spans);
            arrdelswap(state->layers, i);
        }
    }
    if (changed.start < changed.end)
        guard_update(allocation, changed);
    if (arrlen(state->layers) == 0)
        footprint_forget(allocation);
}

void footprint_host_waited(const uint64_t *clock, const HostCall *call)
{
    stream_host_learn(clock);
    for (ptrdiff_t i = arrlen(busy) - 1; i >= 0; i--)
        retire(busy[i], call);
}

// --- Host code

static bool find_too_early(const Allocation *allocation, ByteRange range, TouchKind kind,
                           Access *earlier)
{
    FOR_EACH (layer, allocation->host->layers) {
        const Span *span = find_unordered(layer, range, NULL);
        if (span && kinds_conflict(layer->kind, kind) && !is_flag(layer->kind, span)) {
            *earlier = (Access){layer->stream, layer->kind, *span};
            return true;
        }
    }
    return false;
}

bool footprint_forbids(const Allocation *allocation, ByteRange range, TouchKind kind)
{
    Access earlier;
    for (uint64_t offset = range.start; offset < range.end; offset = earlier.span.range.end)
        if (!find_too_early(allocation, (ByteRange){offset, offset + 1}, kind, &earlier))
            return false;
    return true;
}

bool footprint_forbids_any(const Allocation *allocation, ByteRange range, TouchKind kind)
{
    Access earlier;
    return find_too_early(allocation, range, kind, &earlier);
}

bool footprint_check_host(Allocation *allocation, uint64_t offset, TouchKind kind,
                          const void *instruction)
{
    Access earlier;
    if (!find_too_early(allocation, (ByteRange){offset, offset + 1}, kind, &earlier))
        return false;
    uint64_t key = call_key(CAUSE_HOST_TOO_EARLY, earlier.span.call);
    if (!channel_is_new(key, 1))
        return true;
    Finding *finding = finding_new(CAUSE_HOST_TOO_EARLY);
    describe_access(finding, earlier);
    finding_add_host(finding, roles[kind], host_stack_at_fault(instruction), NULL);
    send(key, finding, allocation, (ByteRange){offset, earlier.span.range.end});
    return true;
}
