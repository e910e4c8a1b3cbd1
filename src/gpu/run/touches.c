// The device does not record which instruction touched which bytes. So each map is attributed to
// all the accesses that may have marked it, in the way that implies the most ordering.
#include "gpu/run/run.h"

typedef struct {
    const Site *site;
    uint32_t kinds; // a bit for each TouchKind
    Timing timing;
} Candidates;

static Candidates candidates_for(const GpuRun *run, const Allocation *allocation, unsigned map)
{
    Candidates found = {run->launch->kernel->site, 0, 0};
    bool is_sure = false;
    FOR_EACH (site, run->kernel->sites) {
        const Step *step = *site;
        if (step->kind != STEP_ACCESS || touch_map_of(step->access.touch) != map ||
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
    // A volatile write conflicts with more than the other kinds, which may have marked these bytes.
    if (found.kinds & 1U << TOUCH_VOLATILE && found.kinds != 1U << TOUCH_VOLATILE)
        found.kinds = (found.kinds & ~(1U << TOUCH_VOLATILE)) | 1U << TOUCH_ATOMIC;
    found.kinds = found.kinds ?: 1U << map;
    return found;
}

typedef struct {
    Touch **touches;
    Touch model;
} Collector;

static void collect(void *data, ByteRange range, UNUSED bool is_computed)
{
    Collector *collector = data;
    collector->model.range = range;
    arrput(*collector->touches, collector->model);
}

void gpu_take_touches(const GpuRun *run, const Tracked *tracked, Touch **touches)
{
    const GpuRegion *region = &tracked->region;
    for (unsigned map = 0; map < region->touched_kinds; map++) {
        Candidates candidates = candidates_for(run, tracked->allocation, map);
        for (TouchKind kind = 0; kind < TOUCH_COUNT; kind++) {
            if (!(candidates.kinds >> kind & 1))
                continue;
            Collector collector = {
                touches, {tracked->allocation, kind, .site = candidates.site, candidates.timing}};
            uint64_t address = region->touched + map * region->map_bytes;
            gpu_read_map(run, tracked, address, collect, &collector);
            collector.model.timing |= TIMING_EARLY;
            if (run->launch->may_start_early)
                gpu_read_map(run, tracked, address + region->touched_kinds * region->map_bytes,
                             collect, &collector);
        }
    }
}
