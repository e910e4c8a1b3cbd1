// The accesses of all work that the host has not waited for. The checks in this folder share them.
//
// An allocation has a layer of spans for each stream and TouchKind. A layer keeps only the latest
// access to a byte, since whatever is ordered after that is ordered after the earlier accesses too.
#pragma once

#include "runtime/hazards/footprint.h"

typedef struct Layer {
    Stream *stream;
    TouchKind kind;
    uint64_t oldest; // no span has an earlier time
    size_t limit;
    AccessSpans spans;
    AccessSpans masked; // later than any of `spans` that has the same bytes
} Layer;

// One side of a race.
typedef struct {
    const Stream *stream;
    TouchKind kind;
    AccessSpan span;
} Access;

static inline Moment access_moment(Access access)
{
    return (Moment){access.stream->slot, access.span.time};
}

// The host may write a flag that a kernel only polls or peeks at.
static inline bool history_conflicts_with_host(TouchKind by_work, TouchKind by_host)
{
    return touch_writes(by_work) || (by_work == TOUCH_READ && by_host != TOUCH_READ);
}

Access history_access(const Footprint *footprint, const Touch *touch);
// The touches are of one kind and timing, in one allocation.
void history_keep(const Footprint *footprint, const Touch *touches, size_t count);
// Forgets what the host's clock covers. See footprint_host_waited().
void history_retire(const HostCall *call);

// Finds the first span of the layer that overlaps the range and that the clock does not cover. It
// has no mask.
bool history_find_unordered(const Layer *layer, ByteRange range, const uint64_t *clock,
                            AccessSpan *found);
// Sets `span` to each such span in turn.
#define FOR_UNORDERED(span, layer, bytes, clock)         \
    for (AccessSpan span = {.range.end = (bytes).start}; \
         history_find_unordered(layer, (ByteRange){span.range.end, (bytes).end}, clock, &span);)
// The layers that may matter to a touch by this stream: all, or NULL if surely none does.
const Layer *history_rivals(const Touch *touch, const Stream *stream);
// An access by unfinished work that host code would race with.
bool history_find_too_early(const Allocation *allocation, ByteRange range, TouchKind kind,
                            Access *earlier);

// --- footprint.c

bool footprint_conflict(TouchKind a, TouchKind b);
// How many touches from `first` on share its allocation, kind and timing.
size_t footprint_group_length(const Touch *first, const Touch *end);
void footprint_report_race(Cause cause, Allocation *allocation, Access earlier, Access later);
void footprint_describe_access(Finding *finding, Access access);
void footprint_report_too_early(Allocation *allocation, uint64_t offset, Access earlier,
                                TouchKind kind, const HostStack *stack);
