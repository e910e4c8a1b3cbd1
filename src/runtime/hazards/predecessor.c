// Both launches' touches are sorted within each allocation, kind and timing.
#include "runtime/hazards/predecessor.h"

#include "finding/channel.h"
#include "runtime/hazards/history.h"

typedef struct Predecessor {
    Work work;
    const PtxFunction *kernel;
    Touch *touches; // stb_ds array
} Predecessor;

static Access access_of(const Work *work, const PtxFunction *kernel, const Touch *touch)
{
    return (Access){work->stream,
                    touch->kind,
                    {.range = touch->range,
                     .call = {.stack = work->call.stack, .name = kernel->name},
                     .site = touch->site ?: kernel->site}};
}

// The first of a group that overlaps the range, or NULL.
static const Touch *find_overlap(const Touch *group, size_t count, ByteRange range)
{
    size_t low = FIRST_WHERE(index, count, group[index].range.end > range.start);
    return low < count && group[low].range.start < range.end ? &group[low] : NULL;
}

static void check(const Predecessor *before, const Work *work, const Launch *launch,
                  const Touch *touches)
{
    const Touch *end = before->touches + arrlen(before->touches);
    for (const Touch *group = before->touches; group < end;) {
        size_t count = footprint_group_length(group, end);
        FOR_EACH (touch, touches) {
            // What follows a wait for a flag may be ordered by that.
            if (touch->timing != TIMING_EARLY &&
                touch->timing != (TIMING_EARLY | TIMING_BEFORE_SIGNAL))
                continue;
            const Touch *earlier = touch->allocation == group->allocation &&
                                           footprint_conflict(group->kind, touch->kind)
                                       ? find_overlap(group, count, touch->range)
                                       : NULL;
            if (earlier) {
                footprint_report_race(CAUSE_STARTED_EARLY, touch->allocation,
                                      access_of(&before->work, before->kernel, earlier),
                                      access_of(work, launch->kernel, touch));
                break;
            }
        }
        group += count;
    }
}

void predecessor_replace(Work *work, const Launch *launch, Touch **touches)
{
    Predecessor *before = work->stream->predecessor = work->stream->predecessor ?: NEW(Predecessor);
    if (launch->may_start_early && before->touches && work->previous == before->work.number) {
        touches_unmask(&before->touches);
        touches_unmask(touches);
        check(before, work, launch, *touches);
    }
    touches_free(&before->touches);
    *before = (Predecessor){*work, launch->kernel, *touches};
    *touches = NULL;
}
