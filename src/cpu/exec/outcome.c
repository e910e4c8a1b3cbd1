// Summarizes what a launch has accessed, for the race checks between launches, copies and the host.
// Pages are visited in order, so that a byte range that spans pages becomes one Touch.
#include "cpu/memory/page.h"

static void add_touches(Touch **touches, const Page *page, TouchKind kind, Timing timing)
{
    const MemoryWindow *window = &page->window;
    const Touched *touched = page_touched(page, kind, timing);
    if (!touched || !touched->site)
        return;
    ByteRange whole = {window->start, window->start + window->size};
    Touch touch = {window->region.allocation, kind, whole, touched->site, timing, NULL};
    if (touched->rows == UINT64_MAX) {
        touches_add(touches, touch);
        return;
    }
    ByteMask bytes = touched_mask(touched);
    touches_add_page(touches, touch, &bytes);
}

// Preceding a flag write in the code is not enough: that flag must have released the write.
static void mark_unreleased_writes(const CpuRun *run, Page *page, Timing timing)
{
    const Touched *writes = page_touched(page, TOUCH_WRITE, timing | TIMING_BEFORE_SIGNAL);
    Shadow *shadow = &page->window.shadow;
    if (!writes)
        return;
    bool was_compact = shadow->packed || shadow->sweeps;
    shadow_expand(shadow);
    for (uint32_t offset = 0; offset < page->window.size; offset += 1U << shadow->grain) {
        Stamp write = touched_has(writes, offset, 1) ? shadow_last_write(shadow, offset) : 0;
        if (write &&
            !clock_knows(run->workers->released, timeline_block_of(&run->timeline, write), write))
            touched_add_bytes(page_to_touch(page, TOUCH_WRITE, timing),
                              run->kernel->accesses[stamp_instruction(write)], offset,
                              1U << shadow->grain);
    }
    if (was_compact)
        shadow_pack(shadow);
}

static bool has_flags(const Page *page, const KernelTraits *traits)
{
    bool atomics_are_flags = traits->has_fences || traits->has_system_atomics;
    bool found = atomics_are_flags && page->touched[TOUCH_ATOMIC].site;
    for (const OtherTouched *other = page->other_touched; other; other = other->next)
        found |= other->kind == TOUCH_VOLATILE || (atomics_are_flags && touch_signals(other->kind));
    return found;
}

static void add_earlier_page(EarlierPage **earlier, const Page *page)
{
    const MemoryWindow *window = &page->window;
    arrput(*earlier, ((EarlierPage){
                         window->region.allocation,
                         {window->start, window->start + window->size},
                         memcpy(must_allocate(window->size), page_as_it_was(page), window->size),
                     }));
}

static void add_allocation(LaunchOutcome *outcome, const CpuRun *run, Page **pages, Page **end)
{
    Allocation *allocation = (*pages)->window.region.allocation;
    written_advance(&allocation->written);
    bool has_others = false,
         has_last_release = run->workers->released && run->state != LAUNCH_STUCK;
    for (Page **page = pages; page < end; page++) {
        for (Timing timing = 0; has_last_release && timing < TIMING_COUNT; timing++)
            if (!(timing & TIMING_BEFORE_SIGNAL))
                mark_unreleased_writes(run, *page, timing);
        has_others |= (*page)->other_touched != NULL;
        if (allocation->host_visible && !(*page)->is_unsaved &&
            has_flags(*page, &run->kernel->traits))
            add_earlier_page(&outcome->earlier, *page);
    }
    // Accesses before a flag write are listed first, so that later ones to the same bytes win.
    for (int kind = 0; kind < (has_others ? TOUCH_COUNT : USUAL_TOUCHES); kind++)
        for (int timing = has_others ? TIMING_COUNT : 1; timing-- > 0;)
            for (Page **page = pages; page < end; page++)
                add_touches(&outcome->touches, *page, kind, timing);
}

static int compare_pages(const void *a, const void *b)
{
    return page_compare(*(Page *const *)a, *(Page *const *)b);
}

// Called only while no helper threads run.
LaunchOutcome cpu_outcome_so_far(CpuRun *run)
{
    LaunchOutcome outcome = {run->state, !run->workers->has_signalled, run->lost_writes,
                             .touches = NULL};
    Page **pages = run->workers->pages;
    if (pages)
        qsort(pages, arrlenu(pages), sizeof(Page *), compare_pages);
    for (ptrdiff_t first = 0, end = 0; first < arrlen(pages); first = end) {
        Allocation *allocation = pages[first]->window.region.allocation;
        while (end < arrlen(pages) && pages[end]->window.region.allocation == allocation)
            end++;
        if (!allocation->freed)
            add_allocation(&outcome, run, pages + first, pages + end);
    }
    return outcome;
}
