// The device does not record which instruction touched which bytes. So each bitmap is attributed to
// all the accesses that may have set it, in the way that implies the most ordering.
#include "gpu/run/run.h"

typedef struct {
    const Site *site;
    uint32_t kinds; // a bit for each TouchKind
    Timing timing;
} Candidates;

// The first bit from `position` on that equals `is_set`, or `end`.
static uint64_t next_bit(const uint64_t *bits, uint64_t position, uint64_t end, bool is_set)
{
    for (; position < end; position = (position | 63) + 1) {
        uint64_t word = (is_set ? bits[position / 64] : ~bits[position / 64]) >> position % 64;
        if (word)
            return MIN(position + (uint64_t)__builtin_ctzll(word), end);
    }
    return end;
}

static Candidates candidates_for(const GpuRun *run, const Allocation *allocation, unsigned bitmap)
{
    Candidates found = {run->launch->kernel->site, 0, 0};
    bool is_sure = false;
    FOR_EACH (site, run->kernel->sites) {
        const Step *step = *site;
        if (step->kind != STEP_ACCESS || bitmap_of(step->access.touch) != bitmap ||
            step->space == PTX_SPACE_SHARED || step->space == PTX_SPACE_LOCAL)
            continue;
        const Allocation *source = gpu_allocation_of(run, step);
        if (source && source != allocation)
            continue;
        found.site = is_sure ? found.site : step->instruction->site;
        is_sure |= source != NULL;
        found.kinds |= 1U << step->access.touch;
        found.timing |= step->access.timing;
    }
    // A volatile write conflicts with more than the other kinds, which may have set these bits.
    if (found.kinds & 1U << TOUCH_VOLATILE && found.kinds != 1U << TOUCH_VOLATILE)
        found.kinds = (found.kinds & ~(1U << TOUCH_VOLATILE)) | 1U << TOUCH_ATOMIC;
    found.kinds = found.kinds ?: 1U << bitmap;
    return found;
}

// Adds a touch like `touch` for each run of set bits.
static void add_runs(Touch **touches, Touch touch, const uint64_t *bits)
{
    uint64_t size = touch.allocation->size;
    while ((touch.range.start = next_bit(bits, touch.range.end, size, true)) < size) {
        touch.range.end = next_bit(bits, touch.range.start, size, false);
        arrput(*touches, touch);
    }
}

void gpu_take_touches(const GpuRun *run, const Tracked *tracked, Touch **touches)
{
    const GpuRegion *region = &tracked->region;
    uint64_t bytes = gpu_touched_bytes(run, region), *all = must_allocate(bytes),
             words = region->touched_words / 2;
    run->device->download(run->device, all, region->touched, bytes);
    for (unsigned bitmap = 0; bitmap < region->touched_kinds; bitmap++) {
        Candidates candidates = candidates_for(run, tracked->allocation, bitmap);
        for (TouchKind kind = 0; kind < TOUCH_COUNT; kind++) {
            if (!(candidates.kinds >> kind & 1))
                continue;
            Touch touch = {tracked->allocation, kind, .site = candidates.site, candidates.timing};
            add_runs(touches, touch, all + bitmap * words);
            touch.timing |= TIMING_EARLY;
            if (run->launch->may_start_early)
                add_runs(touches, touch, all + (region->touched_kinds + bitmap) * words);
        }
    }
    free(all);
}
