// Each launch has its own shadow memory, so cells need no launch number and launches may overlap.
#include "gpu/run/run.h"

#include "finding/channel.h"

#include <inttypes.h>

enum {
    ALIGNMENT = 256,
    LEAST_BARRIER_BITS = 8,
    // More blocks than any device holds at once; fewer where each has much shared memory.
    MOST_SLOTS = 8192,
    MOST_SHARED_SHADOW = 64 << 20,
    MOST_TRAVELLED = 64 << 20,
};

_Static_assert(sizeof(ReportBuffer) <= GPU_MAILBOX_BYTES, "the reports must fit");

GpuCondition *gpu_conditions;

static uint64_t root_address(const GpuRun *run, uint32_t root)
{
    if (root >= run->kernel->argument_roots)
        return run->kernel->roots[root - run->kernel->argument_roots]->address;
    uint64_t address = 0;
    memcpy(&address, run->launch->arguments + 8ULL * root, sizeof address);
    return address;
}

Allocation *gpu_root_allocation(const GpuRun *run, uint32_t root)
{
    uint64_t address = root_address(run, root);
    return allocation_at(address) ?: allocation_at(address - 1);
}

Allocation *gpu_allocation_of(const GpuRun *run, const Step *step)
{
    int root = analysis_root(step);
    const PtxVariable *variable = analysis_variable(step);
    return step->is_tensor ? gpu_tensor_allocation(run, step)
           : root >= 0     ? gpu_root_allocation(run, (uint32_t)root)
           : variable      ? allocation_at(variable->address)
                           : NULL;
}

// --- Planning. Addresses are offsets until the memory has been allocated.

static uint64_t reserve(GpuRun *run, uint64_t bytes)
{
    run->bytes += ROUND_UP(bytes, ALIGNMENT);
    return run->bytes - ROUND_UP(bytes, ALIGNMENT);
}

static uint32_t bits_for(uint64_t count)
{
    return count > 1 ? 64 - (uint32_t)__builtin_clzll(count - 1) : 0;
}

static void plan_blocks(GpuRun *run, GpuOptions options)
{
    const Rewritten *kernel = run->kernel;
    GpuContext *context = &run->context;
    uint64_t blocks = dim3_volume(run->launch->grid);
    uint32_t block_shift = CELL_SITE_SHIFT + bits_for(MAX(arrlenu(kernel->sites), OTHER_SITES));
    uint32_t free_bits =
        64 - block_shift - (kernel->analysis.has_barriers ? LEAST_BARRIER_BITS : 1);
    uint32_t block_bits = MIN(bits_for(blocks), free_bits);
    context->block_mask = ((1ULL << block_bits) - 1) << block_shift;
    context->barrier_step = 1ULL << (block_shift + block_bits);

    if (kernel->analysis.judges_shared && !kernel->has_cells_in_shared)
        context->shared_words =
            kernel->static_shared_words + (uint32_t)(run->launch->dynamic_shared + 3) / 4;
    uint64_t slots = MIN(1ULL << block_bits, MOST_SLOTS);
    while (slots * context->shared_words * sizeof(uint64_t) > MOST_SHARED_SHADOW)
        slots /= 2;
    context->slot_mask = (uint32_t)slots - 1;
    context->shared_cells = reserve(run, slots * context->shared_words * sizeof(uint64_t));
    context->blocks = reserve(run, slots * sizeof(GpuBlockRecord));
    if (kernel->analysis.has_releases)
        context->releases =
            reserve(run, MIN(1ULL << block_bits, RELEASE_SLOTS) * MOST_THREADS * sizeof(uint64_t));
    context->count_of_counts = (uint32_t)arrlen(kernel->sites) * REPORT_KINDS;
    context->counts =
        reserve(run, (context->count_of_counts + (uint64_t)OTHER_COUNTS) * sizeof(uint32_t));
    context->cluster_blocks = 1;
    context->may_start_early = run->launch->may_start_early;
    if (kernel->analysis.is_clocked)
        context->clocks = reserve(run, gpu_plan_clocks(run));
    if (kernel->analysis.builds_maps && !run->lasting_maps)
        context->built_maps = reserve(run, BUILT_MAP_BYTES);
    context->is_tiled = kernel->analysis.is_tiled;
    context->tolerates = kernel->analysis.tolerates |
                         (options.may_miss_memory || run->launch->cooperative ? TOLERATES_ALL : 0);
}

typedef struct {
    bool is_reached, is_written;
} Use;

// How the launch may use any allocation at all: through a pointer loaded from memory, or through an
// argument that points outside its array, as for indices that start at 1.
static Use use_of_all(const GpuRun *run)
{
    if (run->kernel->analysis.written & ROOT_UNKNOWN)
        return (Use){true, true};
    uint64_t placed = 0, adrift = 0;
    for (uint32_t root = 0; root < run->kernel->argument_roots; root++) {
        uint64_t address = root_address(run, root);
        const Allocation *allocation = gpu_root_allocation(run, root);
        if (allocation && (!allocation->freed || allocation->address == address))
            placed |= 1ULL << root;
        else if (address >> 32 && !(address >> 56))
            adrift |= 1ULL << root;
    }
    Use use = {0};
    for (ptrdiff_t i = 0; adrift && i < arrlen(run->kernel->sites); i++) {
        const Step *step = run->kernel->sites[i];
        if (!step->is_tensor && step->access.roots & adrift &&
            !(step->access.roots & (placed | ~ARGUMENT_ROOTS)))
            use = (Use){true, use.is_written || step->writes};
    }
    return use;
}

static Use use_of(const GpuRun *run, const Allocation *allocation, Use use)
{
    const Analysis *analysis = &run->kernel->analysis;
    for (uint32_t root = 0; root < rewritten_roots(run->kernel); root++) {
        if (root_address(run, root) - allocation->address > allocation->size)
            continue;
        use.is_reached = true;
        use.is_written |= root < run->kernel->argument_roots
                              ? analysis->written >> root & 1
                              : (analysis->written & ROOT_VARIABLE) != 0;
    }
    for (ptrdiff_t i = 0; analysis->has_operations && i < arrlen(run->kernel->sites); i++) {
        const Step *step = run->kernel->sites[i];
        if (step->is_tensor && gpu_tensor_may_reach(run, step, allocation))
            use = (Use){true, use.is_written || step->writes};
    }
    use.is_written &= allocation->kind != MEMORY_CONSTANT;
    return use;
}

static uint64_t words_of(const Allocation *allocation)
{
    return (allocation->size + 3) / 4;
}

static bool is_guarded(const Allocation *allocation)
{
    return allocation->host_visible && !allocation->is_unguardable;
}

uint64_t gpu_touched_bytes(const GpuRun *run, const GpuRegion *region)
{
    return (1ULL + run->launch->may_start_early) * region->touched_kinds * region->touched_words *
           sizeof(uint32_t);
}

static bool has_gaps(const Allocation *allocation)
{
    return allocation->written.prefix < allocation->size;
}

static bool may_store_poison(const GpuRun *run)
{
    FOR_EACH (site, run->kernel->sites) {
        bool is_copied = (*site)->access.is_async && !(*site)->writes;
        const Allocation *source =
            (*site)->may_poison || is_copied ? gpu_allocation_of(run, *site) : NULL;
        if (source && has_gaps(source) && !source->written.excuse)
            return true;
    }
    return false;
}

static void plan_region(GpuRun *run, Allocation *allocation, Use use, GpuOptions options)
{
    GpuRegion region = {.start = allocation->address, .size = allocation->size};
    if (use.is_written)
        region.cells = reserve(run, words_of(allocation) * sizeof(uint64_t));
    if (use.is_reached &&
        (options.tracks_footprints || run->launch->needs_touches || is_guarded(allocation))) {
        region.touched_words = ROUND_UP(allocation->size, 64) / 32;
        region.touched_kinds =
            run->kernel->analysis.has_strong_accesses ? TOUCH_BITMAPS : 1U + use.is_written;
        region.touched = reserve(run, gpu_touched_bytes(run, &region));
    }
    Written *written = &allocation->written;
    // While an allocation is partly uninitialized, every launch uploads and downloads its states.
    if (run->kernel->analysis.has_unseen_writes || (use.is_reached && options.is_out_of_step) ||
        written->travelled > MOST_TRAVELLED + 4 * words_of(allocation))
        written->excuse = EXEMPT_UNSEEN_WRITES;
    // Only a flag for now: plan() replaces it with an offset.
    region.states = has_gaps(allocation)
                        ? use.is_reached && !written_is_excused(written)
                        : use.is_written && run->may_store_poison && !written->excuse;
    arrput(run->tracked, ((Tracked){allocation, region, written->prefix}));
}

static int compare_addresses(const void *a, const void *b)
{
    uint64_t left = (*(Allocation *const *)a)->address, right = (*(Allocation *const *)b)->address;
    return (left > right) - (left < right);
}

static bool may_copy_unwritten(const GpuRun *run)
{
    for (ptrdiff_t i = 0; run->kernel->analysis.has_operations && i < arrlen(run->kernel->sites);
         i++) {
        const Step *step = run->kernel->sites[i];
        if (!step->access.is_async || step->writes || step->space != PTX_SPACE_GLOBAL)
            continue;
        const Allocation *source = gpu_allocation_of(run, step);
        FOR_EACH (tracked, run->tracked)
            if (tracked->region.states && (!source || source == tracked->allocation))
                return true;
    }
    return false;
}

static uint64_t condition_bytes(const GpuRun *run)
{
    return run->context.condition_count * sizeof(GpuCondition);
}

static void plan(GpuRun *run, GpuOptions options)
{
    // A launch that starts early is compared with what the one before it has touched.
    static bool has_seen_early_launch;
    has_seen_early_launch |= run->launch->may_start_early;
    options.tracks_footprints |= has_seen_early_launch || run->kernel->analysis.may_overlap;

    gpu_choose_maps(run);
    reserve(run, 1); // so that no offset is 0
    plan_blocks(run, options);
    Allocation **live = allocation_list();
    if (live)
        qsort(live, arrlenu(live), sizeof *live, compare_addresses);
    Use of_all = use_of_all(run);
    run->may_store_poison = may_store_poison(run);
    FOR_EACH (allocation, live)
        plan_region(run, *allocation, use_of(run, *allocation, of_all), options);
    arrfree(live);
    run->context.may_copy_unwritten = may_copy_unwritten(run);

    run->cleared = run->bytes;
    FOR_EACH (tracked, run->tracked)
        if (tracked->region.states)
            tracked->region.states = reserve(run, words_of(tracked->allocation));
    if (run->kernel->analysis.sets_conditions && gpu_conditions) {
        run->context.condition_count = (uint32_t)arrlen(gpu_conditions);
        run->context.conditions = reserve(run, condition_bytes(run));
    }
    if (run->maps)
        run->context.encoded_maps = reserve(run, arrlenu(run->maps) * sizeof *run->maps);
    run->context_address =
        reserve(run, sizeof(GpuContext) + (rewritten_roots(run->kernel) + arrlenu(run->tracked)) *
                                              sizeof(GpuRegion));
}

// --- Beginning

static void place(uint64_t *offset, uint64_t memory)
{
    *offset += *offset ? memory : 0;
}

static GpuRegion region_of_root(const GpuRun *run, uint32_t root)
{
    const Allocation *allocation = gpu_root_allocation(run, root);
    FOR_EACH (tracked, run->tracked)
        if (tracked->allocation == allocation)
            return tracked->region;
    return (GpuRegion){0};
}

static void upload_context(GpuRun *run)
{
    uint32_t roots = rewritten_roots(run->kernel);
    size_t bytes = sizeof(GpuContext) + (roots + arrlenu(run->tracked)) * sizeof(GpuRegion);
    GpuContext *context = must_allocate(bytes);
    GpuRegion *regions = (GpuRegion *)(context + 1);
    run->context.regions = run->context_address + sizeof(GpuContext) + roots * sizeof(GpuRegion);
    run->context.region_count = (uint32_t)arrlen(run->tracked);
    *context = run->context;
    for (uint32_t root = 0; root < roots; root++) {
        // A pointer into the middle of one allocation may be an offset pointer to another.
        GpuRegion region = region_of_root(run, root);
        *regions++ = region.start == root_address(run, root) ? region : (GpuRegion){0};
    }
    FOR_EACH (tracked, run->tracked)
        *regions++ = tracked->region;
    run->device->upload(run->device, run->context_address, context, bytes);
    free(context);
}

void gpu_pack_arguments(const GpuRun *run, uint8_t *arguments)
{
    const Rewritten *kernel = run->kernel;
    memcpy(arguments, run->launch->arguments, run->launch->kernel->parameter_bytes);
    GpuArguments *own = (GpuArguments *)(arguments + rewritten_argument_bytes(kernel) -
                                         rewritten_own_bytes(kernel));
    *own = (GpuArguments){run->context_address, run->context.block_mask, run->context.barrier_step};
    FastRegion *fast_regions = (FastRegion *)(own + 1);
    for (uint32_t root = 0; root < rewritten_roots(kernel); root++) {
        GpuRegion region = region_of_root(run, root);
        bool is_simple = !region.states && !region.touched && region.start % WIDEST_ACCESS == 0;
        fast_regions[root] = (FastRegion){region.start, is_simple ? region.size : 0, region.cells};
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
    plan(run, options);
    run->memory = device->allocate(device, run->bytes);
    GpuMailbox mailbox = device->take_mailbox(device);
    run->report_buffer = mailbox.bytes;
    run->context.report_buffer = mailbox.address;
    if (!run->memory || !run->report_buffer)
        refuse_for_room(run);
    memset(run->report_buffer, 0, sizeof *run->report_buffer);

    uint64_t *offsets[] = {
        &run->context.shared_cells, &run->context.blocks,       &run->context.releases,
        &run->context.counts,       &run->context.conditions,   &run->context.clocks,
        &run->context.built_maps,   &run->context.encoded_maps, &run->context_address};
    for (size_t i = 0; i < COUNT_OF(offsets); i++)
        place(offsets[i], run->memory);
    run->context.built_maps = run->context.built_maps ?: run->lasting_maps;
    device->clear(device, run->memory, run->cleared);
    FOR_EACH (tracked, run->tracked) {
        GpuRegion *region = &tracked->region;
        place(&region->cells, run->memory);
        place(&region->states, run->memory);
        place(&region->touched, run->memory);
        if (region->states)
            device->upload(device, region->states, tracked->allocation->written.states,
                           words_of(tracked->allocation));
    }
    if (run->context.conditions)
        device->upload(device, run->context.conditions, gpu_conditions, condition_bytes(run));
    if (run->maps)
        device->upload(device, run->context.encoded_maps, run->maps,
                       arrlenu(run->maps) * sizeof *run->maps);
    upload_context(run);
    return run;
}

// --- Ending

// Merges the device's initialization states with the host's, since another stream may have written
// to the allocation meanwhile. True if the launch changed any.
static bool take_states(const GpuRun *run, const Tracked *tracked)
{
    Written *written = &tracked->allocation->written;
    uint64_t words = words_of(tracked->allocation);
    uint8_t *states = must_resize(NULL, words);
    if (!run->device->download(run->device, states, tracked->region.states, words))
        written->excuse = EXEMPT_UNSEEN_WRITES;
    uint8_t changes = 0, *known = written->states;
    for (uint64_t word = written->excuse ? words : written->prefix / 4; word < words; word++) {
        uint8_t bytes = (known[word] | states[word]) & WORD_WRITTEN;
        changes |= known[word] ^ states[word];
        known[word] = bytes ? bytes : states[word];
    }
    for (uint64_t word = 0; run->may_store_poison && !written->excuse && word < tracked->prefix / 4;
         word++)
        if (states[word] == WORD_COMPUTED)
            written_store(written, word, WORD_WRITTEN, WORD_WRITTEN, true, 0);
    free(states);
    written->travelled += words;
    written_advance(written);
    return changes;
}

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
    FOR_EACH (tracked, run->tracked) {
        if (tracked->region.states && !tracked->allocation->freed && take_states(run, tracked))
            arrput(outcome.filled, tracked->allocation);
        if (tracked->region.touched && !tracked->allocation->freed)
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
    arrfree(run->maps);
    arrfree(run->tracked);
    free(run);
    return outcome;
}
