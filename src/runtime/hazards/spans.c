// Only the part of the array that the new spans overlap is rebuilt.
#include "runtime/hazards/spans.h"

size_t spans_search(const AccessSpan *spans, uint64_t offset)
{
    return FIRST_WHERE(index, arrlenu(spans), spans[index].range.end > offset);
}

static bool is_same_access(const AccessSpan *one, const AccessSpan *other)
{
    return one->time == other->time && one->call.stack == other->call.stack &&
           one->site == other->site && one->timing == other->timing && one->upload == other->upload;
}

// Puts `merged` in place of the spans from `first` to `end`, and frees it.
static void splice(AccessSpans *spans, size_t first, size_t end, AccessSpans merged)
{
    size_t length = arrlenu(*spans), added = arrlenu(merged);
    if (!added && first == end)
        return;
    arrsetcap(*spans, first + added + (length - end));
    if (first + added != end)
        memmove(*spans + first + added, *spans + end, (length - end) * sizeof(AccessSpan));
    if (added)
        memcpy(*spans + first, merged, added * sizeof(AccessSpan));
    arrsetlen(*spans, first + added + (length - end));
    arrfree(merged);
}

// --- With no mask

// Appends the part of a span that lies within [start, end).
static void append(AccessSpans *spans, AccessSpan span, uint64_t start, uint64_t end)
{
    span.range = (ByteRange){MAX(span.range.start, start), MIN(span.range.end, end)};
    if (span.range.start >= span.range.end)
        return;
    if (arrlen(*spans) > 0 && arrlast(*spans).range.end == span.range.start &&
        is_same_access(&arrlast(*spans), &span))
        arrlast(*spans).range.end = span.range.end;
    else
        arrput(*spans, span);
}

static AccessSpans merge(const AccessSpan *old, size_t old_count, const AccessSpan *fresh,
                         size_t count)
{
    AccessSpans merged = NULL;
    uint64_t done = 0;
    for (size_t i = 0, next_old = 0; i <= count; i++) {
        if (i < count && fresh[i].mask)
            continue;
        uint64_t until = i < count ? fresh[i].range.start : UINT64_MAX;
        for (; next_old < old_count; next_old++) {
            append(&merged, old[next_old], done, until);
            if (old[next_old].range.end > until)
                break;
        }
        if (i < count) {
            append(&merged, fresh[i], 0, UINT64_MAX);
            done = fresh[i].range.end;
        }
    }
    return merged;
}

void spans_overlay(AccessSpans *spans, const AccessSpan *fresh, size_t count)
{
    // Take one more span on each side, since the new spans may merge with it.
    size_t length = arrlenu(*spans);
    size_t first = spans_search(*spans, fresh[0].range.start);
    size_t end = spans_search(*spans, fresh[count - 1].range.end);
    first -= first > 0;
    end += end < length;

    splice(spans, first, end, merge(length ? *spans + first : NULL, end - first, fresh, count));
}

// --- With a mask

static void keep_unless_empty(AccessSpans *spans, AccessSpan span)
{
    if (byte_mask_count_runs(span.mask))
        arrput(*spans, span);
    else
        free(span.mask);
}

// Takes from `old` the bytes of `fresh`, or gives it all of them if the two are one access.
static void give_way(AccessSpan *old, AccessSpan *fresh)
{
    if (!fresh->mask) {
        byte_mask_clear(old->mask, (ByteRange){MAX(old->range.start, fresh->range.start),
                                               MIN(old->range.end, fresh->range.end)});
        return;
    }
    bool is_same = is_same_access(old, fresh);
    for (size_t row = 0; row < MASK_ROWS; row++) {
        fresh->mask->rows[row] |= is_same ? old->mask->rows[row] : 0;
        old->mask->rows[row] &= ~fresh->mask->rows[row];
    }
}

void spans_overlay_masked(AccessSpans *spans, const AccessSpan *fresh, size_t count)
{
    AccessSpans old = *spans, merged = NULL;
    size_t length = arrlenu(old), first = spans_search(old, fresh->range.start), next = first;
    for (size_t i = 0; i < count; i++) {
        AccessSpan span = fresh[i];
        span.mask = span.mask ? must_copy(span.mask, sizeof *span.mask) : NULL;
        while (next < length && old[next].range.end <= span.range.start)
            keep_unless_empty(&merged, old[next++]);
        for (size_t k = next; k < length && old[k].range.start < span.range.end; k++)
            give_way(&old[k], &span);
        if (span.mask)
            arrput(merged, span);
    }
    while (next < length && old[next].range.start < fresh[count - 1].range.end)
        keep_unless_empty(&merged, old[next++]);
    splice(spans, first, next, merged);
}
