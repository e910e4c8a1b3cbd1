// Each launch has its own shadow memory, so cells need no launch number and launches may overlap.
#include "gpu/run/run.h"

#include "finding/channel.h"

#include <inttypes.h>

_Static_assert(sizeof(ReportBuffer) <= GPU_MAILBOX_BYTES, "the reports must fit");

GpuCondition *gpu_conditions;

// --- Beginning

static void place(uint64_t *offset, uint64_t memory)
{
    *offset += *offset ? memory : 0;
}

static uint64_t condition_bytes(const GpuRun *run)
{
    return run->context.condition_count * sizeof(GpuCondition);
}

static void send_regions(GpuRun *run)
{
    GpuContext *context = &run->context;
    GpuRegion *regions =
        context->regions ? NEW_ARRAY(GpuRegion, context->region_count) : context->few;
    for (ptrdiff_t i = 0; i < arrlen(run->tracked); i++) {
        GpuRegion *region = &run->tracked[i].region;
        place(&region->cells, run->memory);
        place(&region->states, run->memory);
        place(&region->touched, run->memory);
        if (region->states)
            gpu_send_states(run, &run->tracked[i]);
        if (i < context->region_count)
            regions[i] = *region;
    }
    if (!context->regions)
        return;
    run->device->upload(run->device, context->regions, regions,
                        context->region_count * sizeof *regions);
    free(regions);
}

// A pointer into the middle of one allocation may be an offset pointer to another.
static GpuRegion region_of_root(const GpuRun *run, uint32_t root)
{
    const Allocation *allocation = gpu_root_allocation(run, root);
    GpuRegion region = {0};
    FOR_EACH (tracked, run->tracked)
        region = tracked->allocation == allocation ? tracked->region : region;
    region.is_anchored = region.size && region.size == allocation->size &&
                         region.start == gpu_root_address(run, root);
    return region;
}

bool gpu_is_lean(const GpuRun *run)
{
    const Rewritten *kernel = run->kernel;
    bool is_lean = kernel->may_be_lean;
    for (uint32_t root = 0; is_lean && root < rewritten_roots(kernel); root++) {
        GpuRegion region = region_of_root(run, root);
        if (root >= kernel->argument_roots || kernel->analysis.sole_roots >> root & 1)
            is_lean = region.is_anchored && region.fast_size && !region.cells;
    }
    return is_lean;
}

// The analysis takes a loop's counter not to overflow, which it well might in a huge array.
static bool is_proven(const GpuRun *run)
{
    enum { FEWEST_THREADS = 1 << 14, LARGEST_ARRAY = 1 << 30 };
    const Analysis *analysis = &run->kernel->analysis;
    uint64_t threads = dim3_volume(run->launch->grid) * dim3_volume(run->launch->block);
    if (threads < FEWEST_THREADS || run->may_store_poison || !gpu_is_lean(run))
        return false;
    for (Roots roots = analysis->sole_roots; roots; roots &= roots - 1) {
        uint32_t root = (uint32_t)__builtin_ctzll(roots);
        GpuRegion region = region_of_root(run, root);
        if (region.touched || (region.states && analysis->read >> root & 1) ||
            region.size > LARGEST_ARRAY ||
            !gpu_use_of_array(run, gpu_root_allocation(run, root)).is_safe)
            return false;
    }
    return true;
}

void gpu_pack_arguments(const GpuRun *run, uint8_t *arguments)
{
    const Rewritten *kernel = run->kernel;
    memcpy(arguments, run->launch->arguments, run->launch->kernel->parameter_bytes);
    uint8_t *own = arguments + rewritten_argument_bytes(kernel) - rewritten_own_bytes(kernel);
    GpuContext context = run->context;
    context.is_proven = is_proven(run);
    memcpy(own, &context, sizeof context);
    for (uint32_t root = 0; root < rewritten_roots(kernel); root++) {
        GpuRegion region = region_of_root(run, root);
        memcpy(own + sizeof run->context + root * sizeof region, &region, sizeof region);
    }
}

static _Noreturn void refuse_for_room(const GpuRun *run)
{
    Finding *finding = finding_new(CAUSE_UNSUPPORTED);
    launch_describe(run->launch, finding);
    channel_refuse(
        finding,
        "checking this launch takes %" PRIu64 " MiB of device memory, twice what it can write, "
        "and the device has no room for that; use a smaller input, or leave the kernel out "
        "with --kernel-name-exclude",
        run->bytes >> 20);
}

GpuRun *gpu_begin(const GpuDevice *device, const Rewritten *kernel, const Launch *launch,
                  GpuOptions options)
{
    GpuRun *run = NEW(GpuRun);
    *run = (GpuRun){.device = device, .kernel = kernel, .launch = launch};
    gpu_plan(run, options);
    run->memory = device->allocate(device, run->bytes, false);
    GpuMailbox mailbox = device->take_mailbox(device);
    run->report_buffer = mailbox.bytes;
    run->context.report_buffer = mailbox.address;
    if (!run->memory || !run->report_buffer || (run->catalog && !run->catalog->address))
        refuse_for_room(run);
    memset(run->report_buffer, 0, offsetof(ReportBuffer, edges)); // those are cleared when read

    uint64_t *offsets[] = {&run->context.shared_cells, &run->context.blocks,
                           &run->context.releases,     &run->context.counts,
                           &run->context.conditions,   &run->context.clocks,
                           &run->context.built_maps,   &run->context.encoded_maps,
                           &run->context.regions,      &run->context.catalog_cells};
    for (size_t i = 0; i < COUNT_OF(offsets); i++)
        place(offsets[i], run->memory);
    run->context.built_maps = run->context.built_maps ?: run->lasting_maps;
    if (run->catalog) {
        run->context.catalog = run->catalog->address;
        run->context.catalog_count = (uint32_t)arrlen(run->catalog->extents);
    }
    send_regions(run);
    if (run->context.conditions)
        device->upload(device, run->context.conditions, gpu_conditions, condition_bytes(run));
    if (run->maps)
        device->upload(device, run->context.encoded_maps, run->maps,
                       arrlenu(run->maps) * sizeof *run->maps);
    return run;
}

uint64_t gpu_shadow_bytes(const GpuRun *run)
{
    return run->bytes;
}

// --- Ending

// Some reports hold only if the other counts of their site bear them out.
static bool is_confirmed(const GpuReport *report, const uint32_t *counts)
{
    return report->kind == REPORT_WRAPPED_INDEX        ? counts[REPORT_PLAIN_INDEX] & 1
           : report->kind == REPORT_MAY_EXIT_IN_FLIGHT ? counts[REPORT_THREADS_IN_FLIGHT]
                                                       : true;
}

// While the kernel still runs, the counts and states cannot be downloaded.
static LaunchState take_reports(GpuRun *run, bool has_ended)
{
    LaunchState state = LAUNCH_FINISHED;
    uint32_t *counts = NULL;
    GpuReport *reports = run->report_buffer->reports;
    for (GpuReport *report = reports; report < reports + MOST_REPORTS; report++) {
        if (!report->self || report->site >= arrlen(run->kernel->sites) ||
            report->kind >= REPORT_KINDS)
            continue;
        if (!has_ended && report->kind >= REPORT_POISONED &&
            (report->kind < REPORT_BARRIERS || report->kind >= REPORT_MAY_EXIT_IN_FLIGHT))
            continue;
        if (!counts) {
            counts = NEW_ARRAY(uint32_t, run->context.count_of_counts);
            if (has_ended)
                run->device->download(run->device, counts, run->context.counts,
                                      run->context.count_of_counts * sizeof *counts);
        }
        const uint32_t *own = &counts[(size_t)report->site * REPORT_KINDS];
        if (is_confirmed(report, own))
            gpu_report(run, report, MAX(own[report->kind], 1));
        if (report->kind == REPORT_ABORT)
            state = gpu_abort_cause(run, report) == CAUSE_ASSERTION_FAILED ? LAUNCH_ASSERTED
                                                                           : LAUNCH_TRAPPED;
        report->self = 0;
    }
    free(counts);
    return state;
}

void gpu_report_so_far(GpuRun *run)
{
    take_reports(run, false);
}

uint64_t gpu_blocks_begun(const GpuRun *run)
{
    return run->report_buffer->latest_block + 1ULL;
}

LaunchOutcome gpu_end(GpuRun *run)
{
    LaunchOutcome outcome = {0};
    bool has_maps = gpu_fetch_edges(run);
    FOR_EACH (tracked, run->tracked) {
        bool has_states = tracked->region.states && tracked->region.may_write;
        if (tracked->allocation->freed)
            continue;
        if (has_states && !has_maps)
            tracked->allocation->written.excuse = EXEMPT_UNSEEN_WRITES;
        if (has_states && gpu_take_states(run, tracked))
            arrput(outcome.filled, tracked->allocation);
        if (has_maps)
            gpu_take_touches(run, tracked, &outcome.touches);
    }
    if (run->context.conditions)
        run->device->download(run->device, gpu_conditions, run->context.conditions,
                              condition_bytes(run));
    outcome.state = take_reports(run, true);
    outcome.lost_writes = run->lost_writes || run->has_unknown_map;
    if (run->has_unknown_map) {
        channel_tally()->launches_checked--;
        gpu_leave_unchecked(run->launch->kernel->name, run->launch->call,
                            "it copies through a tensor map whose making was not seen",
                            WAY_OUT_CPU);
    }
    run->device->release(run->device, run->memory);
    run->device->give_back_mailbox(run->device,
                                   (GpuMailbox){run->report_buffer, run->context.report_buffer});
    catalog_release(run->device, run->catalog);
    arrfree(run->edges);
    free(run->downloaded);
    arrfree(run->maps);
    arrfree(run->tracked);
    free(run);
    return outcome;
}
