// Each step costs two signals, so a process has a budget for the ends of allocations and another
// for gaps. Past the first, the redzone still shows a store; see writes.h.
#include "runtime/host/watchpoint.h"

#include "finding/channel.h"
#include "runtime/call.h"
#include "runtime/hazards/fetch.h"
#include "runtime/hazards/guard.h"
#include "runtime/hazards/leftovers.h"
#include "runtime/host/not_finite.h"
#include "runtime/host/writes.h"
#include "runtime/host/x86.h"
#include "runtime/process/objects.h"
#include "runtime/state.h"

enum {
    STEPS_FOR_ENDS = 4096 + 256, // a page of single bytes, or four arrays of words
    STEPS_FOR_GAPS = 8192,
    STRING_BLOCK =
        256, // the C library's string functions read whole aligned blocks of at most this
};

static int32_t steps_for_ends = STEPS_FOR_ENDS, steps_for_gaps = STEPS_FOR_GAPS;

// A short gap at the very end is a missing element, unless earlier structs have gaps too.
static bool is_padding(const Written *written, uint64_t start, uint64_t end)
{
    return written_gap_is_like_padding(start, end) &&
           (end < written->size ||
            written_skip(written, MIN(written->prefix, start), start, true) < start);
}

// The host may copy a struct whole, and use only the members that are set. So this moves an offset
// past the elements that are written in part.
static uint64_t skip_partial_elements(const Allocation *allocation, uint64_t start, uint64_t end)
{
    uint64_t each = fetch_element_size(allocation);
    while (start < end) {
        uint64_t element = start / each * each, next = MIN(element + each, allocation->size);
        if (written_skip(&allocation->written, element, next, false) == next)
            break;
        start = next;
    }
    return start;
}

// The first gap in the range that the host has no reason to read; else empty.
static ByteRange first_gap(const Allocation *allocation, ByteRange range)
{
    const Written *written = &allocation->written;
    for (uint64_t start = range.start, end = 0; start < range.end; start = end) {
        end = written_next_gap(written, &start, range.end);
        if (start == end || is_padding(written, start, end))
            continue;
        start = skip_partial_elements(allocation, start, end);
        if (start < end)
            return (ByteRange){start, end};
    }
    return (ByteRange){0, 0};
}

Watch watchpoint_wanted(const Allocation *allocation, ByteRange page)
{
    const HostState *state = allocation->host;
    if (state->watches_gaps && !allocation->written.excuse) {
        ByteRange gap = first_gap(allocation, page);
        bool needs_steps = gap.start > page.start || gap.end < page.end;
        if (gap.end && (!needs_steps || (steps_for_gaps > 0 && steps_for_gaps--)))
            return state->last_launch ? WATCH_YES : WATCH_IF_TRAPPED;
    }
    if (steps_for_gaps > 0 && not_finite_lies_in(allocation, page)) {
        steps_for_gaps--;
        return WATCH_YES;
    }
    uint64_t unread = leftovers_first_unread(allocation);
    if (steps_for_gaps > 0 && page.end > unread) {
        steps_for_gaps -= page.start < unread;
        return WATCH_IF_TRAPPED;
    }
    bool is_partial = page.end - page.start < PAGE_BYTES;
    return state->watches_end && is_partial && steps_for_ends > 0 && steps_for_ends--
               ? WATCH_IF_TRAPPED
               : WATCH_NO;
}

void watchpoint_set_on_end(Allocation *allocation)
{
    if (allocation->size % PAGE_BYTES == 0 || steps_for_ends == 0 || channel_is_muted())
        return;
    allocation->host->watches_end = true;
    guard_update(allocation, (ByteRange){allocation->size - 1, allocation->size});
}

void watchpoint_set_on_gaps(Allocation *allocation)
{
    HostState *state = allocation->host;
    if (!state || !state->is_partly_written || channel_is_muted())
        return;
    uint64_t start = allocation->written.prefix;
    written_advance(&allocation->written);
    bool has_gaps = allocation->written.prefix < allocation->size;
    state->is_short_result = has_gaps;
    if (!has_gaps && !state->watches_gaps)
        return;
    start = state->watches_gaps ? 0 : start;
    state->watches_gaps = has_gaps;
    guard_update(allocation, (ByteRange){start, allocation->size});
}

static void clear_on_gaps(Allocation *allocation)
{
    allocation->host->watches_gaps = false;
    guard_update(allocation, (ByteRange){0, allocation->size});
}

void watchpoint_clear(Allocation *allocation)
{
    HostState *state = allocation->host;
    if (!state->watches_end && !state->watches_gaps)
        return;
    state->watches_end = false;
    clear_on_gaps(allocation);
}

// The lowest offset that a read at `offset` can have been meant for.
static uint64_t meant_offset(uint64_t offset, const void *instruction)
{
    return object_is_c_library(object_holding(instruction)) ? offset / STRING_BLOCK * STRING_BLOCK
                                                            : offset;
}

static bool is_in_gap(const Allocation *allocation, uint64_t start, uint64_t offset)
{
    uint64_t end = MIN(offset + PAGE_BYTES, allocation->size);
    if (written_skip(&allocation->written, start, offset + 1, false) <= offset)
        return false;
    while (start > 0 && offset - start < PADDING_LIMIT &&
           written_skip(&allocation->written, start - 1, start, false) == start)
        start--;
    ByteRange gap = first_gap(allocation, (ByteRange){start, end});
    return gap.end && gap.start <= offset;
}

void watchpoint_check_access(Allocation *allocation, uint64_t offset, TouchKind kind,
                             const void *instruction)
{
    ByteRange range = {offset, MIN(offset + x86_access_size(instruction), allocation->size)};
    if (!call_current.name)
        leftovers_note_access(allocation, range);
    if (not_finite_lies_in(allocation, range)) {
        if (kind == TOUCH_READ && !call_current.name)
            not_finite_check_read(allocation, range, host_stack_at_fault(instruction));
        return;
    }
    if (!allocation->host->watches_gaps || !is_in_gap(allocation, offset, offset))
        return;
    // A host that has begun to fill the gaps is left to go on at full speed.
    if (kind == TOUCH_READ && !call_current.name) {
        uint64_t meant = meant_offset(offset, instruction);
        if (!is_in_gap(allocation, meant, offset))
            return;
        host_writes_notice(allocation);
        if (!is_in_gap(allocation, meant, offset))
            return;
        fetch_check_host_read(allocation, offset, host_stack_at_fault(instruction));
    }
    clear_on_gaps(allocation);
}

bool watchpoint_may_find_gap(const Allocation *allocation, ByteRange range)
{
    return not_finite_lies_in(allocation, range) ||
           (allocation->host->is_short_result && first_gap(allocation, range).end);
}

void watchpoint_check_read(Allocation *allocation, ByteRange range, const HostStack *stack)
{
    leftovers_note_access(allocation, range);
    not_finite_check_read(allocation, range, stack);
    if (!watchpoint_may_find_gap(allocation, range))
        return;
    host_writes_notice(allocation);
    ByteRange gap = first_gap(allocation, range);
    if (!gap.end)
        return;
    allocation->host->is_short_result = false;
    fetch_check_host_read(allocation, gap.start, stack);
}

bool watchpoint_is_overrun(const Allocation *allocation, uint64_t offset, TouchKind kind,
                           const void *instruction)
{
    return kind != TOUCH_READ || meant_offset(offset, instruction) >= allocation->size;
}
