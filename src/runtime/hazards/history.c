// Keeps the layers of each allocation, and retires their spans as the host waits.
#include "runtime/hazards/history.h"

#include "runtime/hazards/claims.h"
#include "runtime/hazards/guard.h"
#include "runtime/hazards/leftovers.h"
#include "runtime/host/not_finite.h"

// A layer forgets its older half when it has this many spans more than one piece of work needs, so
// that endless scattered work with no synchronization takes bounded time and memory.
enum { SPARE_SPANS = 1 << 14 };

enum { FEW_LAYERS = 16 };

// Keeps the cost of work from growing with the number of streams that use its allocation.
typedef struct LayerIndex {
    Claim *claims[2];                        // by whether they write
    HASH_MAP(uint64_t, ptrdiff_t) positions; // of the layers, by stream and kind
} LayerIndex;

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
                       .upload = footprint->upload,
                       .mask = touch->mask};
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

// Sets `span` to each span that overlaps the range and that the clock does not cover.
#define FOR_OVERLAPS(span, spans, layer, bytes, clock)                                           \
    for (const AccessSpan *span = (spans) ? (spans) + spans_search(spans, (bytes).start) : NULL; \
         span && span < (spans) + arrlen(spans) && span->range.start < (bytes).end; span++)      \
        if (!stream_clock_covers(clock, (Moment){(layer)->stream->slot, span->time}))

bool history_find_unordered(const Layer *layer, ByteRange range, const uint64_t *clock,
                            AccessSpan *found)
{
    if (range.start >= range.end)
        return false;
    const AccessSpan *solid = NULL, *masked = NULL;
    FOR_OVERLAPS (span, layer->spans, layer, range, clock) {
        solid = span;
        range.end = MIN(range.end, span->range.end);
        break;
    }
    ByteRange first = {0};
    FOR_OVERLAPS (span, layer->masked, layer, range, clock) {
        ByteRange run = byte_mask_first_run(
            span->mask, (ByteRange){MAX(span->range.start, range.start), span->range.end});
        if (run.start < MIN(run.end, range.end)) {
            masked = span;
            first = run;
            range.end = run.start;
        }
    }
    if (solid && MAX(solid->range.start, range.start) < range.end) {
        *found = *solid;
        found->range.end = masked ? first.start : solid->range.end;
    } else if (masked) {
        *found = *masked;
        found->range = first;
        found->mask = NULL;
    }
    return solid || masked;
}

const Layer *history_rivals(const Touch *touch, const Stream *stream)
{
    const HostState *state = state_of(touch->allocation);
    const LayerIndex *index = state->layer_index;
    bool has_rivals = !index || claims_have_other(index->claims[true], touch->range, stream) ||
                      (touch_writes(touch->kind) &&
                       claims_have_other(index->claims[false], touch->range, stream));
    return has_rivals ? state->layers : NULL;
}

// If the range holds both data and a flag, this finds the access to the data.
bool history_find_too_early(const Allocation *allocation, ByteRange range, TouchKind kind,
                            Access *earlier)
{
    bool found = false;
    FOR_EACH (layer, allocation->host->layers) {
        AccessSpan span;
        if (!history_conflicts_with_host(layer->kind, kind) ||
            !history_find_unordered(layer, range, stream_host_clock(), &span))
            continue;
        if (!found || earlier->span.host_flag)
            *earlier = (Access){layer->stream, layer->kind, span};
        found = true;
    }
    return found;
}

bool footprint_shows_host(const uint64_t *clock, const uint64_t *other)
{
    FOR_EACH (allocation, busy)
        FOR_EACH (layer, (*allocation)->host_visible ? (*allocation)->host->layers : NULL) {
            AccessSpan span;
            if (history_find_unordered(layer, (ByteRange){0, UINT64_MAX}, other, &span) &&
                stream_clock_covers(clock, (Moment){layer->stream->slot, span.time}))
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
    FOR_EACH (layer, allocation->host->layers)
        FOR_UNORDERED (span, layer, range, stream_host_clock())
            if (span.host_flag)
                return true;
    return false;
}

// --- The index

static uint64_t layer_key(const Stream *stream, TouchKind kind)
{
    return (uint64_t)stream->slot * TOUCH_COUNT + kind;
}

static void claim(LayerIndex *index, const Layer *layer, const AccessSpan *spans, size_t count)
{
    for (size_t i = 0; index && i < count; i++)
        claims_add(&index->claims[touch_writes(layer->kind)], spans[i].range, layer->stream);
}

static void index_layer(HostState *state, const Layer *layer)
{
    LayerIndex *index = state->layer_index;
    hmput(index->positions, layer_key(layer->stream, layer->kind), layer - state->layers);
    claim(index, layer, layer->spans, arrlenu(layer->spans));
    claim(index, layer, layer->masked, arrlenu(layer->masked));
}

static void drop_index(HostState *state)
{
    LayerIndex *index = state->layer_index;
    if (!index)
        return;
    arrfree(index->claims[false]);
    arrfree(index->claims[true]);
    hmfree(index->positions);
    free(index);
    state->layer_index = NULL;
}

// --- Keeping and forgetting

static size_t span_count(const Layer *layer)
{
    return arrlenu(layer->spans) + arrlenu(layer->masked);
}

#define LAYER_DROP(span, layer, condition)            \
    ({                                                \
        SPANS_DROP(span, (layer)->spans, condition);  \
        SPANS_DROP(span, (layer)->masked, condition); \
    })

static Layer *find_layer(HostState *state, const Stream *stream, TouchKind kind)
{
    LayerIndex *index = state->layer_index;
    if (index) {
        ptrdiff_t entry = hmgeti(index->positions, layer_key(stream, kind));
        return entry < 0 ? NULL : &state->layers[index->positions[entry].value];
    }
    FOR_EACH (layer, state->layers)
        if (layer->stream == stream && layer->kind == kind)
            return layer;
    return NULL;
}

static Layer *add_layer(Allocation *allocation, const Work *work, TouchKind kind)
{
    HostState *state = allocation->host;
    if (!state->layers)
        arrput(busy, allocation);
    arrput(state->layers,
           ((Layer){work->stream, kind, .oldest = moment_of_signal(work->moment).time}));
    if (state->layer_index) {
        index_layer(state, &arrlast(state->layers));
    } else if (arrlen(state->layers) > FEW_LAYERS) {
        state->layer_index = NEW(LayerIndex);
        FOR_EACH (layer, state->layers)
            index_layer(state, layer);
    }
    return &arrlast(state->layers);
}

static void remove_layer(HostState *state, Layer *layer)
{
    LayerIndex *index = state->layer_index;
    if (index) {
        const Layer *last = &arrlast(state->layers);
        hmput(index->positions, layer_key(last->stream, last->kind), layer - state->layers);
        (void)hmdel(index->positions, layer_key(layer->stream, layer->kind));
    }
    LAYER_DROP(span, layer, true);
    arrfree(layer->spans);
    arrfree(layer->masked);
    arrdelswap(state->layers, layer - state->layers);
}

// Consecutive work may share one time, and among such spans those at lower offsets are dropped.
static void forget_older_half(Layer *layer, uint64_t now)
{
    uint64_t middle = layer->oldest + (now - layer->oldest) / 2;
    size_t excess = span_count(layer) / 2;
    LAYER_DROP(span, layer, span->time <= middle && excess > 0 && excess--);
    if (excess > 0)
        layer->oldest = middle + 1;
}

void history_keep(const Footprint *footprint, const Touch *touches, size_t count)
{
    Allocation *allocation = touches->allocation;
    const Work *work = footprint->work;
    Layer *layer = find_layer(state_of(allocation), work->stream, touches->kind)
                       ?: add_layer(allocation, work, touches->kind);
    ByteRange changed = {touches->range.start, touches[count - 1].range.end};
    layer->limit = MAX(layer->limit, 2 * count + SPARE_SPANS);
    if (span_count(layer) > layer->limit) {
        forget_older_half(layer, work->moment.time);
        changed = (ByteRange){0, allocation->size};
    }

    AccessSpan *fresh = NEW_ARRAY(AccessSpan, count);
    for (size_t i = 0; i < count; i++)
        fresh[i] = history_access(footprint, &touches[i]).span;
    spans_overlay(&layer->spans, fresh, count);
    spans_overlay_masked(&layer->masked, fresh, count);
    claim(allocation->host->layer_index, layer, fresh, count);
    free(fresh);
    guard_update(allocation, changed);
}

void footprint_forget(Allocation *allocation)
{
    HostState *state = state_of(allocation);
    if (!state->layers)
        return;
    drop_index(state);
    while (arrlen(state->layers))
        remove_layer(state, &arrlast(state->layers));
    arrfree(state->layers);
    REMOVE_FROM(busy, allocation);
}

void footprint_withdraw(const Work *work)
{
    FOR_EACH (allocation, busy) {
        bool has_changed = false;
        FOR_EACH (layer, (*allocation)->host->layers) {
            size_t before = span_count(layer);
            LAYER_DROP(span, layer,
                       layer->stream == work->stream && span->call.stack == work->call.stack);
            has_changed |= span_count(layer) < before;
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
    const AccessSpans all[] = {layer->spans, layer->masked};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        FOR_EACH (span, all[i]) {
            if (span->time > waited)
                continue;
            if (allocation->host_visible && touch_writes(layer->kind))
                FOR_RUNS (run, span->mask, span->range)
                    hand_to_host(allocation, run, call);
            changed->start = MIN(changed->start, span->range.start);
            changed->end = MAX(changed->end, span->range.end);
        }
    LAYER_DROP(span, layer, span->time <= done_with);
    layer->oldest = done_with + 1;
}

static void retire(Allocation *allocation, const HostCall *call)
{
    HostState *state = allocation->host;
    ByteRange changed = {allocation->size, 0};
    for (ptrdiff_t i = arrlen(state->layers) - 1; i >= 0; i--) {
        retire_spans(allocation, &state->layers[i], call, &changed);
        if (span_count(&state->layers[i]) == 0)
            remove_layer(state, &state->layers[i]);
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
