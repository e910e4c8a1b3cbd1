// Only the part of the array that the new spans overlap is rebuilt.
#include "runtime/hazards/spans.h"

size_t spans_search(const AccessSpan *spans, uint64_t offset)
{
    size_t low = 0, high = arrlenu(spans);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (spans[middle].range.end > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool continues(const AccessSpan *earlier, const AccessSpan *later)
{
    return earlier->range.end == later->range.start && earlier->time == later->time &&
           earlier->call.stack == later->call.stack && earlier->site == later->site &&
           earlier->timing == later->timing && earlier->upload == later->upload;
}

// Appends the part of a span that lies within [start, end).
static void append(AccessSpans *spans, AccessSpan span, uint64_t start, uint64_t end)
{
    span.range = (ByteRange){MAX(span.range.start, start), MIN(span.range.end, end)};
    if (span.range.start >= span.range.end)
        return;
    if (arrlen(*spans) > 0 && continues(&arrlast(*spans), &span))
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

    AccessSpans merged = merge(length ? *spans + first : NULL, end - first, fresh, count);
    size_t added = arrlenu(merged), new_length = first + added + (length - end);
    arrsetcap(*spans, new_length);
    if (first + added != end)
        memmove(*spans + first + added, *spans + end, (length - end) * sizeof(AccessSpan));
    memcpy(*spans + first, merged, added * sizeof(AccessSpan));
    arrsetlen(*spans, new_length);
    arrfree(merged);
}
