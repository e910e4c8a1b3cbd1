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
        int root = analysis_root(step);
        const PtxVariable *variable = analysis_variable(step);
        const Allocation *source = root >= 0  ? gpu_root_allocation(run, (uint32_t)root)
                                   : variable ? allocation_at(variable->address)
                                              : NULL;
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

void gpu_take_touches(const GpuRun *run, const Tracked *tracked, Touch **touches)
{
    const GpuRegion *region = &tracked->region;
    uint64_t bytes = gpu_touched_bytes(region), *all = must_allocate(bytes);
    run->device->download(run->device, all, region->touched, bytes);
    for (unsigned bitmap = 0; bitmap < region->touched_kinds; bitmap++) {
        const uint64_t *bits = all + bitmap * region->touched_words / 2;
        Candidates candidates = candidates_for(run, tracked->allocation, bitmap);
        for (TouchKind kind = 0; kind < TOUCH_COUNT; kind++)
            for (uint64_t start = 0, end = 0;
                 candidates.kinds >> kind & 1 &&
                 (start = next_bit(bits, end, region->size, true)) < region->size;) {
                end = next_bit(bits, start, region->size, false);
                arrput(*touches, ((Touch){tracked->allocation,
                                          kind,
                                          {start, end},
                                          candidates.site,
                                          candidates.timing}));
            }
    }
    free(all);
}
