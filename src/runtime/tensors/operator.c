// An operator's arguments are checked before it runs, since it may itself wait for its stream.
#include "runtime/tensors/operator.h"

#include "runtime/hazards/footprint.h"
#include "runtime/hazards/leftovers.h"
#include "runtime/tensors/cache.h"

enum {
    PATIENCE = 1000,            // milliseconds, for a host function that comes before the operator
    MOST_LONE_RANGES = 1 << 12, // of a view that is kept for a stream that may never be created
};

typedef struct {
    Stream *stream;
    HostCall call;
    bool is_backward;
    uint64_t newest; // the id of the latest allocation before it
} Operator;

static _Thread_local Operator current;

bool operator_is_running(void)
{
    return current.stream != NULL;
}

typedef struct {
    Work work;
    Touch *touches; // stb_ds array
    bool is_in_part;
} OperatorWork;

static bool run(Work *header)
{
    OperatorWork *work = (OperatorWork *)header;
    footprint_add(
        &(Footprint){.work = header, .touches = work->touches, .is_in_part = work->is_in_part});
    arrfree(work->touches);
    return true;
}

// One piece of work for each view, since several views may overlap.
static void submit(Allocation *allocation, const ByteRange *ranges, TouchKind kind, bool is_in_part)
{
    static const WorkType type = {.run = run, .touches_memory = true};
    if (arrlen(ranges) > MOST_LONE_RANGES && !stream_are_several())
        return;
    OperatorWork *work =
        NEW_WITH(OperatorWork, .work.call = current.call, .is_in_part = is_in_part);
    FOR_EACH (range, ranges)
        arrput(work->touches, ((Touch){allocation, kind, *range, .site = NULL}));
    queue_submit(current.stream, &work->work, &type);
}

static bool has_gaps(const Written *written, const ByteRange *ranges)
{
    FOR_EACH (range, ranges) {
        uint64_t start = range->start;
        if (written_next_gap(written, &start, range->end) > start)
            return !written_is_excused(written);
    }
    return false;
}

// The allocation, if the view is in one. Its ranges are to be freed.
static Allocation *add_access(const View *view, ByteRange **ranges)
{
    Allocation *allocation = view_allocation(view);
    if (!allocation)
        return NULL;
    if (allocation->id > current.newest)
        cache_adopt(allocation, current.stream);
    if (current.is_backward)
        cache_record_stream(allocation, NULL);
    view_add_ranges(view, allocation, ranges);
    bool is_in_part = view->use & VIEW_IN_PART;
    if (view->use && (!is_in_part || arrlen(*ranges) == 1))
        submit(allocation, *ranges, view->use & VIEW_WRITTEN ? TOUCH_WRITE : TOUCH_READ,
               is_in_part);
    return allocation;
}

bool operator_begin(Stream *stream, Views arguments, bool is_backward)
{
    queue_run_delayed(UINT64_MAX);
    queue_finish_host_functions(stream, PATIENCE);
    current = (Operator){stream, call_site(), is_backward, allocation_newest_id()};
    bool reads_gaps = false;
    FOR_VIEWS(view, arguments)
    {
        ByteRange *ranges = NULL;
        const Allocation *allocation = add_access(view, &ranges);
        reads_gaps |= allocation && view->use & VIEW_READ && has_gaps(&allocation->written, ranges);
        arrfree(ranges);
    }
    return reads_gaps;
}

void operator_end(Views results)
{
    FOR_VIEWS(view, results)
    {
        ByteRange *ranges = NULL;
        Allocation *allocation = add_access(view, &ranges);
        if (allocation && view->use & VIEW_WRITTEN) {
            FOR_EACH (range, ranges)
                written_mark(&allocation->written, range->start, range->end - range->start);
            written_advance(&allocation->written);
            leftovers_forget(allocation);
        }
        arrfree(ranges);
    }
    current = (Operator){0};
}
