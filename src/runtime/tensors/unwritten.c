// An operator's read of memory that nothing has written is an origin, as a kernel's load is.
#include "runtime/tensors/unwritten.h"

#include "runtime/hazards/fetch.h"
#include "runtime/launching.h"
#include "runtime/state.h"

static Origin origin_of_read(Allocation *allocation, uint64_t offset)
{
    HostCall call = call_site();
    uint64_t key = hash_mix(call_key(CAUSE_UNWRITTEN_MEMORY, call), (uintptr_t)call.name);
    if (origin_find(key))
        return origin_find(key);
    Finding *read = finding_new(CAUSE_UNWRITTEN_MEMORY);
    finding_add_host(read, ROLE_READ, call.stack, call.name);
    allocation_describe(allocation, (int64_t)offset, read);
    bool is_blank =
        written_skip(&allocation->written, 0, allocation->size, false) == allocation->size;
    read->facts.unwritten.filling = is_blank ? FILLING_NONE : FILLING_PART;
    const LaunchRecord *record = state_of(allocation)->last_launch;
    if (record)
        launch_describe(&record->launch, read);
    launching_add_notes(read);
    return origin_add(key, read, NEW_WITH(Site, .function = call.name));
}

static void note_source(UnwrittenSource *source, Allocation *allocation, uint64_t offset,
                        Origin earlier)
{
    source->copied = earlier;
    source->computed = earlier ?: origin_of_read(allocation, offset);
    source->is_computed = allocation->written.states[offset / 4] & WORD_COMPUTED;
}

bool unwritten_find(const View *view, uint8_t *mask, UnwrittenSource *source)
{
    Allocation *allocation = view_allocation(view);
    if (!allocation || allocation->written.excuse)
        return false;
    bool has_any = false;
    for (uint64_t i = 0, count = view_elements(view); i < count; i++) {
        uint64_t start = view_offset(view, allocation, i), end = start + view->element_size;
        uint64_t gap = written_skip(&allocation->written, start, end, true);
        Origin origin = gap < end && allocation->written.origins
                            ? allocation->written.origins[gap / 4]
                            : ORIGIN_NONE;
        if (origin & ORIGIN_NOT_FINITE && !source->trail)
            source->trail = origin;
        mask[i] = gap < end && !(origin & ORIGIN_ARITHMETIC);
        has_any |= mask[i];
        if (mask[i] && !source->computed)
            note_source(source, allocation, gap, origin);
    }
    return has_any;
}

void unwritten_set(const View *view, const uint8_t *mask, const UnwrittenSource *source,
                   bool computes)
{
    Allocation *allocation = view_allocation(view);
    for (uint64_t i = 0, count = allocation ? view_elements(view) : 0; i < count; i++) {
        if (!mask[i])
            continue;
        uint64_t at = view_offset(view, allocation, i);
        for (uint64_t end = at + view->element_size; at < end; at = (at | 3) + 1) {
            uint8_t bytes = ((1U << MIN(end - at, 4)) - 1) << at % 4 & WORD_WRITTEN;
            written_store(&allocation->written, at / 4, bytes, bytes,
                          computes || source->is_computed,
                          computes ? source->computed : source->copied);
        }
    }
}
