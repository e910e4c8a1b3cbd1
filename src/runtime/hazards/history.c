// Keeps the layers of each allocation, and retires their spans as the host waits.
#include "runtime/hazards/history.h"

#include "runtime/hazards/guard.h"
#include "runtime/hazards/leftovers.h"
#include "runtime/host/not_finite.h"

// A layer forgets its older half when it has this many spans more than one piece of work needs, so
// that endless scattered work with no synchronization takes bounded time and memory.
enum { SPARE_SPANS = 1 << 14 };

static Allocation **busy; // allocations that have layers

static HostFlag host_flag_of(const KernelTraits *traits, TouchKind kind)
{
    if (!touch_signals(kind))
        return HOST_FLAG_NO;
    if (traits->has_system_fences)
        return HOST_FLAG_YES;
    return kind == TOUCH_VOLATILE || traits->has_fences || traits->has_system_atomics
               ? HOST_FLAG_IF_POLLED
               : HOST_FLAG_NO;
}

static bool has_only_device_scope(const Launch *launch, const Allocation *allocation)
{
    uint64_t offsets = 0;
    Roots roots = launch_roots_into(launch, allocation, &offsets) | ROOT_UNKNOWN |
                  (allocation->kind == MEMORY_VARIABLE ? ROOT_VARIABLE : 0);
    return launch->traits->device_wide & roots && !(launch->traits->system_wide & roots);
}

Access history_access(const Footprint *footprint, const Touch *touch)
{
    const Work *work = footprint->work;
    const Launch *launch = footprint->launch;
    AccessSpan span = {.range = touch->range,
                       .time = work->moment.time,
                       .call = work->call,
                       .timing = touch->timing,
                       .is_signal = !footprint->left_flags || touch->kind == TOUCH_WRITE,
                       .upload = footprint->upload};
    if (launch) {
        span.call.name = launch->kernel->name;
        span.site = touch->site ? touch->site : launch->kernel->site;
        span.kernel_waits = launch->traits->waits_beyond_grid;
        span.has_system_fences = launch->traits->has_system_fences;
        span.is_within_device = touch->kind > TOUCH_WRITE && device_count() > 1 &&
                                has_only_device_scope(launch, touch->allocation);
        span.has_fences = launch->traits->has_fences;
        span.host_flag = host_flag_of(launch->traits, touch->kind);
        if (work->signals && (touch_signals(touch->kind) || touch->timing & TIMING_BEFORE_SIGNAL))
            span.time = moment_of_signal(work->moment).time;
    }
    return (Access){work->stream, touch->kind, span};
}

// --- Queries

const AccessSpan *history_find_unordered(const Layer *layer, ByteRange range, const uint64_t *clock)
{
    const AccessSpan *end = layer->spans + arrlen(layer->spans);
    for (const AccessSpan *span = layer->spans + spans_search(layer->spans, range.start);
         span < end && span->range.start < range.end; span++)
        if (!stream_clock_covers(clock, (Moment){layer->stream->slot, span->time}))
            return span;
    return NULL;
}

// If the range holds both data and a flag, this finds the access to the data.
bool history_find_too_early(const Allocation *allocation, ByteRange range, TouchKind kind,
                            Access *earlier)
{
    bool found = false;
    FOR_EACH (layer, allocation->host->layers) {
        const AccessSpan *span = history_conflicts_with_host(layer->kind, kind)
                                     ? history_find_unordered(layer, range, stream_host_clock())
                                     : NULL;
        if (span && (!found || earlier->span.host_flag))
            *earlier = (Access){layer->stream, layer->kind, *span};
        found |= span != NULL;
    }
    return found;
}

bool footprint_shows_host(const uint64_t *clock, const uint64_t *other)
{
    FOR_EACH (allocation, busy)
        FOR_EACH (layer, (*allocation)->host_visible ? (*allocation)->host->layers : NULL) {
            const AccessSpan *span =
                history_find_unordered(layer, (ByteRange){0, UINT64_MAX}, other);
            if (span && stream_clock_covers(clock, (Moment){layer->stream->slot, span->time}))
                return true;
        }
    return false;
}

bool footprint_forbids(const Allocation *allocation, ByteRange range, TouchKind kind)
{
    Access earlier;
    for (uint64_t offset = range.start; offset < range.end; offset = earlier.span.range.end)
        if (!history_find_too_early(allocation, (ByteRange){offset, offset + 1}, kind, &earlier))
            return false;
    return true;
}

bool footprint_forbids_any(const Allocation *allocation, ByteRange range, TouchKind kind)
{
    Access earlier;
    return history_find_too_early(allocation, range, kind, &earlier);
}

bool footprint_has_host_flag(const Allocation *allocation, ByteRange range)
{
    FOR_EACH (layer, allocation->host->layers) {
        ByteRange rest = range;
        for (const AccessSpan *span = NULL;
             rest.start < rest.end &&
             (span = history_find_unordered(layer, rest, stream_host_clock()));
             rest.start = span->range.end)
            if (span->host_flag)
                return true;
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
    arrput(state->layers,
           ((Layer){work->stream, kind, .oldest = moment_of_signal(work->moment).time}));
    return &arrlast(state->layers);
}

// Consecutive work may share one time, and among such spans those at lower offsets are dropped.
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

void history_keep(const Footprint *footprint, const Touch *touches, size_t count)
{
    Allocation *allocation = touches->allocation;
    Layer *layer = layer_for(allocation, footprint->work, touches->kind);
    ByteRange changed = {touches->range.start, touches[count - 1].range.end};
    layer->limit = MAX(layer->limit, 2 * count + SPARE_SPANS);
    if (arrlenu(layer->spans) > layer->limit) {
        forget_older_half(layer, footprint->work->moment.time);
        changed = (ByteRange){0, allocation->size};
    }

    AccessSpan *fresh = NEW_ARRAY(AccessSpan, count);
    for (size_t i = 0; i < count; i++)
        fresh[i] = history_access(footprint, &touches[i]).span;
    spans_overlay(&layer->spans, fresh, count);
    free(fresh);
    guard_update(allocation, changed);
}

void footprint_forget(Allocation *allocation)
{
    HostState *state = state_of(allocation);
    if (!state->layers)
        return;
    FOR_EACH (layer, state->layers)
        arrfree(layer->spans);
    arrfree(state->layers);
    REMOVE_FROM(busy, allocation);
}

void footprint_withdraw(const Work *work)
{
    FOR_EACH (allocation, busy) {
        bool has_changed = false;
        FOR_EACH (layer, (*allocation)->host->layers) {
            size_t kept = 0;
            FOR_EACH (span, layer->spans)
                if (layer->stream != work->stream || span->call.stack != work->call.stack)
                    layer->spans[kept++] = *span;
            has_changed |= kept < arrlenu(layer->spans);
            arrsetlen(layer->spans, kept);
        }
        if (has_changed)
            guard_update(*allocation, (ByteRange){0, (*allocation)->size});
    }
}

// From here on the host may overwrite these bytes unseen, so they count as written.
static void hand_to_host(Allocation *allocation, ByteRange range, const HostCall *call)
{
    if (allocation->written.has_computed) {
        HostCall wait = call ? *call : call_site();
        not_finite_hand_to_host(allocation, range, &wait);
    } else {
        written_mark(&allocation->written, range.start, range.end - range.start);
    }
}

// Widens `changed` to hold the spans that it drops.
static void retire_spans(Allocation *allocation, Layer *layer, const HostCall *call,
                         ByteRange *changed)
{
    uint64_t waited = stream_clock_time(stream_host_clock(), layer->stream->slot);
    if (waited < layer->oldest)
        return;
    uint64_t done_with = MIN(waited, queue_time_before_delayed(layer->stream->slot));
    if (layer->kind == TOUCH_POLL &&
        queue_has_stalled_work()) // whose flag may have ended this wait
        done_with = layer->oldest - 1;
    size_t kept = 0;
    FOR_EACH (span, layer->spans) {
        if (span->time > done_with)
            layer->spans[kept++] = *span;
        if (span->time > waited)
            continue;
        if (allocation->host_visible && touch_writes(layer->kind))
            hand_to_host(allocation, span->range, call);
        changed->start = MIN(changed->start, span->range.start);
        changed->end = MAX(changed->end, span->range.end);
    }
    arrsetlen(layer->spans, kept);
    layer->oldest = done_with + 1;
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
    bool has_leftovers = arrlen(state->layers) == 0 && leftovers_hand_to_host(allocation);
    if (changed.start < changed.end)
        guard_update(allocation, state->watches_gaps || has_leftovers
                                     ? (ByteRange){0, allocation->size}
                                     : changed);
    if (arrlen(state->layers) == 0)
        footprint_forget(allocation);
}

void history_retire(const HostCall *call)
{
    for (ptrdiff_t i = arrlen(busy) - 1; i >= 0; i--)
        retire(busy[i], call);
}
