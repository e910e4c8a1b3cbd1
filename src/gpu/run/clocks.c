// Lays out the clocks and granules of a clocked kernel's blocks; see device/clocks.h.
#include "gpu/run/run.h"

enum { MOST_CLOCK_BYTES = 256 << 20, LANES = 32 };

static void choose_granules(GpuContext *context, uint64_t shared_bytes, uint32_t shift)
{
    context->granule_shift = shift;
    context->clock_bytes =
        context->granule_offset +
        (uint32_t)ROUND_UP(((shared_bytes >> shift) + 1) * context->granule_bytes, sizeof(Granule));
}

uint64_t gpu_plan_clocks(GpuRun *run)
{
    const Launch *launch = run->launch;
    GpuContext *context = &run->context;
    bool has_operations = run->kernel->analysis.has_operations;
    uint64_t shared_bytes = 4ULL * run->kernel->static_shared_words + launch->dynamic_shared,
             blocks = dim3_volume(launch->grid),
             warps = ROUND_UP(dim3_volume(launch->block), 4 * LANES) / LANES;
    context->cluster_blocks = launch_cluster_blocks(launch);
    context->granule_offset =
        (uint32_t)ROUND_UP(sizeof(BlockClocks) + warps * sizeof(WarpClocks), sizeof(Granule));
    context->granule_bytes = has_operations ? sizeof(Granule) : offsetof(Granule, writer);
    choose_granules(context, shared_bytes, has_operations ? 4 : 2);
    while (1 << context->granule_shift < LARGEST_GRANULE &&
           ((has_operations && shared_bytes >> context->granule_shift > MOST_GRANULES) ||
            blocks * context->clock_bytes > MOST_CLOCK_BYTES))
        choose_granules(context, shared_bytes, context->granule_shift + 1);

    // An odd stride comes by every column of a grid whose width is a power of two.
    uint64_t stride = blocks * context->clock_bytes / MOST_CLOCK_BYTES + 1,
             clusters = blocks / context->cluster_blocks;
    context->clock_stride = (uint32_t)stride | 1;
    return ((clusters - 1) / context->clock_stride + 2) * context->cluster_blocks *
           context->clock_bytes;
}
