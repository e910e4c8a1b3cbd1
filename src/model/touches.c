// The list of what a launch has touched. Its size follows the pages, however many gaps they have.
#include "model/launch.h"

enum { MOST_RUNS_LISTED = 8 }; // of one page; more would take more memory than its mask

void touches_add(Touch **touches, Touch touch)
{
    Touch *last = arrlen(*touches) ? &arrlast(*touches) : NULL;
    if (last && last->allocation == touch.allocation && last->kind == touch.kind &&
        last->timing == touch.timing && last->range.end == touch.range.start && !last->mask)
        last->range.end = touch.range.end;
    else
        arrput(*touches, touch);
}

void touches_add_page(Touch **touches, Touch touch, const ByteMask *bytes)
{
    if (byte_mask_count_runs(bytes) > MOST_RUNS_LISTED) {
        touch.mask = must_copy(bytes, sizeof *bytes);
        arrput(*touches, touch);
        return;
    }
    FOR_RUNS (run, bytes, touch.range)
        touches_add(touches, touch_part(&touch, run));
}

void touches_unmask(Touch **touches)
{
    Touch *runs = NULL;
    FOR_EACH (touch, *touches)
        FOR_RUNS (run, touch->mask, touch->range)
            touches_add(&runs, touch_part(touch, run));
    touches_free(touches);
    *touches = runs;
}

void touches_free(Touch **touches)
{
    FOR_EACH (touch, *touches)
        free(touch->mask);
    arrfree(*touches);
}
