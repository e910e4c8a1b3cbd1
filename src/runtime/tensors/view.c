// Turns extents and strides into ranges of bytes.
#include "runtime/tensors/view.h"

#include "runtime/memory.h"

uint64_t view_elements(const View *view)
{
    uint64_t count = 1;
    for (uint64_t axis = 0; axis < view->rank; axis++)
        count *= view_extent(view, axis);
    return count;
}

uint64_t view_span(const View *view)
{
    uint64_t last = 0;
    for (uint64_t axis = 0; axis < view->rank; axis++)
        last += (view_extent(view, axis) - 1) * view_stride(view, axis);
    return (last + 1) * view->element_size;
}

Allocation *view_allocation(const View *view)
{
    Allocation *allocation = memory_at(view->address);
    return allocation &&
                   state_offset(allocation, view->address) + view_span(view) <= allocation->size
               ? allocation
               : NULL;
}

uint64_t view_offset(const View *view, const Allocation *allocation, uint64_t position)
{
    uint64_t element = 0;
    for (uint64_t axis = view->rank; axis-- > 0; position /= view_extent(view, axis))
        element += position % view_extent(view, axis) * view_stride(view, axis);
    return state_offset(allocation, view->address) + element * view->element_size;
}

typedef struct {
    uint64_t extent, step; // the step is in bytes
} Axis;

static int compare_steps(const void *a, const void *b)
{
    uint64_t left = ((const Axis *)a)->step, right = ((const Axis *)b)->step;
    return (left > right) - (left < right);
}

static int compare_starts(const void *a, const void *b)
{
    uint64_t left = ((const ByteRange *)a)->start, right = ((const ByteRange *)b)->start;
    return (left > right) - (left < right);
}

static void add_runs(ByteRange **ranges, ByteRange run, const Axis *axes, size_t count)
{
    if (!count)
        arrput(*ranges, run);
    for (uint64_t i = 0; count && i < axes[count - 1].extent; i++) {
        uint64_t shift = i * axes[count - 1].step;
        add_runs(ranges, (ByteRange){run.start + shift, run.end + shift}, axes, count - 1);
    }
}

static void merge(ByteRange **ranges)
{
    size_t count = arrlenu(*ranges), sorted = 1, kept = 0;
    while (sorted < count && (*ranges)[sorted - 1].start <= (*ranges)[sorted].start)
        sorted++;
    if (sorted < count)
        qsort(*ranges, count, sizeof **ranges, compare_starts);
    FOR_EACH (range, *ranges) {
        if (kept && range->start <= (*ranges)[kept - 1].end)
            (*ranges)[kept - 1].end = MAX((*ranges)[kept - 1].end, range->end);
        else
            (*ranges)[kept++] = *range;
    }
    arrsetlen(*ranges, kept);
}

void view_add_ranges(const View *view, const Allocation *allocation, ByteRange **ranges)
{
    Axis *axes = NEW_ARRAY(Axis, view->rank + 1);
    for (uint64_t axis = 0; axis < view->rank; axis++)
        axes[axis] = (Axis){view_extent(view, axis), view_stride(view, axis) * view->element_size};
    qsort(axes, view->rank, sizeof *axes, compare_steps);

    // The axes with the shortest steps make up one run, as long as they leave no gap.
    uint64_t start = state_offset(allocation, view->address), length = view->element_size,
             inner = 0;
    for (; inner < view->rank && (axes[inner].step <= length || axes[inner].extent == 1); inner++)
        length += (axes[inner].extent - 1) * axes[inner].step;
    add_runs(ranges, (ByteRange){start, start + length}, axes + inner, view->rank - inner);
    merge(ranges);
    free(axes);
}
