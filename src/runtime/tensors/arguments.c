// A view with gaps shows its misuse in what the launch touched. A transposed view has no gaps, so
// there the evidence is that the kernel cannot know the layout, and that the layout matters.
#include "runtime/tensors/arguments.h"

#include "finding/channel.h"
#include "runtime/state.h"

typedef struct {
    TensorArguments given;
    const Launch *launch;
} Check;

// --- What the kernel is told

static uint64_t times_given(const Check *check, uint64_t number)
{
    uint64_t times = 0;
    for (size_t i = 0; i < check->given.number_count; i++)
        times += check->given.numbers[i] == number;
    uint32_t word = 0;
    for (uint64_t at = 0; !check->given.numbers && at + 4 <= check->launch->kernel->parameter_bytes;
         at += 4) {
        memcpy(&word, check->launch->arguments + at, sizeof word);
        times += word == number;
    }
    return times;
}

// The first parameter that points into the range, or NO_PARAMETER.
static int32_t parameter_into(const Launch *launch, uint64_t address, uint64_t size)
{
    for (uint64_t at = 0, word = 0; at + 8 <= launch->kernel->parameter_bytes; at += 8) {
        memcpy(&word, launch->arguments + at, sizeof word);
        if (word - address < size)
            return ptx_parameter_at(launch->kernel, at);
    }
    return NO_PARAMETER;
}

// Whether the axis has another stride than it would have in a contiguous tensor, and other than 1.
static bool is_odd_axis(const View *view, uint64_t axis)
{
    uint64_t packed = 1;
    for (uint64_t inner = axis + 1; inner < view->rank; inner++)
        packed *= view_extent(view, inner);
    return view_extent(view, axis) > 1 && view_stride(view, axis) != packed &&
           view_stride(view, axis) != 1;
}

static uint64_t times_stride_given(const Check *check, const View *view, uint64_t axis)
{
    uint64_t stride = view_stride(view, axis);
    return times_given(check, stride) ?: times_given(check, stride * view->element_size);
}

static bool lacks_a_stride(const Check *check, const View *view)
{
    for (uint64_t axis = 0; axis < view->rank; axis++)
        if (is_odd_axis(view, axis) && !times_stride_given(check, view, axis))
            return true;
    return false;
}

typedef enum { TOLD_NOTHING, TOLD_EXTENTS, TOLD_STRIDES } Told;

// The strides of a transposed view are also its extents, so a number may stand for either.
static Told told_of_layout(const Check *check, const View *view)
{
    Told told = TOLD_NOTHING;
    for (uint64_t axis = 0; axis < view->rank; axis++) {
        uint64_t times = is_odd_axis(view, axis) ? times_given(check, view_stride(view, axis)) : 0;
        uint64_t as_extent = 0;
        for (uint64_t other = 0; other < view->rank; other++)
            as_extent += view_extent(view, other) == view_stride(view, axis);
        if (times && (times != as_extent || times_given(check, 1)))
            return TOLD_STRIDES;
        told = times ? TOLD_EXTENTS : told;
    }
    return told;
}

// --- Reports

static void report(const Check *check, Cause cause, const View *view, const Touch *touch,
                   uint64_t offset)
{
    const Launch *launch = check->launch;
    const Site *site = touch && touch->site ? touch->site : launch->kernel->site;
    int32_t parameter = parameter_into(launch, view->address, view_span(view));
    uint64_t key = hash_mix(hash_mix(site_key(site), cause), (uint64_t)parameter);
    if (!channel_is_new(key, 1))
        return;
    Finding *finding = finding_new(cause);
    Role role = !touch ? ROLE_KERNEL : touch_writes(touch->kind) ? ROLE_WRITE : ROLE_READ;
    finding_add_site(finding, role, site)->parameter = parameter;
    finding->facts.access.address = view->address;
    launch_describe(launch, finding);
    allocation_describe(view_allocation(view), (int64_t)offset, finding);
    channel_send(key, finding);
}

// --- Transposed views

static bool is_transposed(const View *view)
{
    bool is_odd = false, repeats = false;
    for (uint64_t axis = 0; axis < view->rank; axis++) {
        is_odd |= is_odd_axis(view, axis);
        repeats |= view_extent(view, axis) > 1 && !view_stride(view, axis);
    }
    return is_odd && !repeats && view_span(view) == view_elements(view) * view->element_size;
}

static bool has_same_shape(const View *a, const View *b)
{
    return a->rank == b->rank && memcmp(a->axes, b->axes, a->rank * sizeof *a->axes) == 0;
}

static bool has_same_strides(const View *a, const View *b)
{
    for (uint64_t axis = 0; axis < a->rank; axis++)
        if (view_extent(a, axis) > 1 && view_stride(a, axis) != view_stride(b, axis))
            return false;
    return true;
}

// An elementwise kernel is right on tensors that all have one layout, whichever that is.
static bool is_misread(const Check *check, const View *view)
{
    Told told = told_of_layout(check, view);
    bool has_other_layout = false, has_other_shape = false;
    FOR_VIEWS(other, check->given.views)
    {
        if (parameter_into(check->launch, other->address, 1) == NO_PARAMETER)
            continue;
        has_other_layout |= has_same_shape(view, other) && !has_same_strides(view, other);
        has_other_shape |= !has_same_shape(view, other) && view_elements(other) > 1;
    }
    uint64_t last = view->rank - 1;
    bool works_by_rows = view_stride(view, last) != 1 && view_extent(view, last) > 1 &&
                         times_given(check, view_extent(view, last)) &&
                         (has_other_shape || check->launch->traits->threads_cooperate);
    return (told <= TOLD_EXTENTS && has_other_layout) || (told == TOLD_NOTHING && works_by_rows);
}

// --- Views with gaps

// The first byte of the touch that the sorted ranges lack, or the touch's end.
static uint64_t first_outside(const ByteRange *ranges, ByteRange touch)
{
    size_t low = 0, high = arrlenu(ranges);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ranges[middle].end <= touch.start)
            low = middle + 1;
        else
            high = middle;
    }
    bool starts_inside = low < arrlenu(ranges) && ranges[low].start <= touch.start;
    return starts_inside ? MIN(ranges[low].end, touch.end) : touch.start;
}

// The view that starts last before the offset, or else the first.
static const View *view_left(const Check *check, const Allocation *allocation, uint64_t offset)
{
    const View *before = NULL, *first = NULL;
    FOR_VIEWS(view, check->given.views)
    {
        if (view_allocation(view) != allocation)
            continue;
        if (!first || view->address < first->address)
            first = view;
        if (state_offset(allocation, view->address) <= offset &&
            (!before || view->address > before->address))
            before = view;
    }
    return before ?: first;
}

// False if the launch has a pointer into the allocation that comes from none of the views.
static bool has_only_views_of(const Check *check, const Allocation *allocation)
{
    bool has_any = false;
    for (uint64_t at = 0, word = 0; at + 8 <= check->launch->kernel->parameter_bytes; at += 8) {
        memcpy(&word, check->launch->arguments + at, sizeof word);
        if (word - allocation->address >= allocation->size)
            continue;
        has_any = false;
        FOR_VIEWS(view, check->given.views)
        has_any |= word - view->address < view_span(view);
        if (!has_any)
            return false;
    }
    return has_any;
}

// Whether the launch went through as many bytes as a contiguous tensor has, and never got to the
// view's last element. That shows even where a stride is among its numbers by chance.
static bool was_taken_as_packed(const View *view, const Allocation *allocation,
                                const Touch *touches)
{
    uint64_t start = state_offset(allocation, view->address);
    uint64_t packed_end = start + view_elements(view) * view->element_size;
    bool covers_packed = false;
    FOR_EACH (touch, touches) {
        if (touch->allocation != allocation)
            continue;
        if (touch->range.start < start + view_span(view) &&
            touch->range.end >= start + view_span(view))
            return false;
        covers_packed |= touch->range.start <= start && touch->range.end >= packed_end;
    }
    return covers_packed;
}

static void check_touches(const Check *check, Allocation *allocation, const Touch *touches)
{
    ByteRange *ranges = NULL;
    FOR_VIEWS(view, check->given.views)
    if (view_allocation(view) == allocation)
        view_add_ranges(view, allocation, &ranges);

    // A stray write says more than a stray read, which is often its other half.
    const Touch *stray = NULL;
    FOR_EACH (touch, touches)
        if (touch->allocation == allocation &&
            (!stray || touch_writes(touch->kind) > touch_writes(stray->kind)) &&
            first_outside(ranges, touch->range) < touch->range.end)
            stray = touch;
    if (stray) {
        uint64_t offset = first_outside(ranges, stray->range);
        const View *view = view_left(check, allocation, offset);
        bool is_in_gap = offset - state_offset(allocation, view->address) < view_span(view);
        Cause cause = is_in_gap && (lacks_a_stride(check, view) ||
                                    was_taken_as_packed(view, allocation, touches))
                          ? CAUSE_STRIDES_IGNORED
                      : touch_writes(stray->kind) ? CAUSE_WRITE_BEYOND_VIEW
                                                  : CAUSE_READ_BEYOND_VIEW;
        report(check, cause, view, stray, offset);
        if (cause == CAUSE_STRIDES_IGNORED && touch_writes(stray->kind))
            allocation->written.excuse = EXEMPT_WRONG_TYPES;
    }
    arrfree(ranges);
}

static bool is_partial(const View *view)
{
    const Allocation *allocation = view_allocation(view);
    return allocation &&
           MIN(view_span(view), view_elements(view) * view->element_size) < allocation->size;
}

bool arguments_have_partial_view(TensorArguments given)
{
    FOR_VIEWS(view, given.views)
    if (is_partial(view))
        return true;
    return false;
}

void arguments_check(TensorArguments given, const Launch *launch, const Touch *touches)
{
    Check check = {given, launch};
    bool has_misread = false;
    FOR_VIEWS(view, given.views)
    {
        Allocation *allocation = view_allocation(view);
        if (!allocation)
            continue;
        // A result from empty_like() has the layout of its input, so the first is the one to
        // repair.
        if (!has_misread && is_transposed(view) &&
            parameter_into(launch, view->address, 1) != NO_PARAMETER && is_misread(&check, view)) {
            report(&check, CAUSE_STRIDES_IGNORED, view, NULL,
                   state_offset(allocation, view->address));
            has_misread = true;
        }
        if (is_partial(view) && view == view_left(&check, allocation, allocation->size) &&
            has_only_views_of(&check, allocation))
            check_touches(&check, allocation, touches);
    }
}
