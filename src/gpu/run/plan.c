// Decides what shadow a launch needs for each allocation, and lays it out in one piece of memory.
#include "gpu/run/run.h"

enum {
    ALIGNMENT = 256,
    LEAST_BARRIER_BITS = 8,
    // More blocks than any device holds at once; fewer where each has much shared memory.
    MOST_SLOTS = 8192,
    MOST_SAMPLED_SLOTS = 256,
    MOST_SHARED_SHADOW = 64 << 20,
    MOST_TRAVELLED = 64 << 20,
    LEAST_DIVIDED = 256 << 10, // an allocation's size
};

uint64_t gpu_root_address(const GpuRun *run, uint32_t root)
{
    if (root >= run->kernel->argument_roots)
        return run->kernel->roots[root - run->kernel->argument_roots]->address;
    uint64_t address = 0;
    memcpy(&address, run->launch->arguments + 8ULL * root, sizeof address);
    return address;
}

Allocation *gpu_root_allocation(const GpuRun *run, uint32_t root)
{
    uint64_t address = gpu_root_address(run, root);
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

// --- Blocks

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
    context->slot_mask = (uint32_t)slots - 1;
    context->blocks = reserve(run, slots * sizeof(GpuBlockRecord));
    slots = kernel->analysis.judges_each_block ? slots : MIN(slots, MOST_SAMPLED_SLOTS);
    while (slots * context->shared_words * sizeof(uint64_t) > MOST_SHARED_SHADOW)
        slots /= 2;
    context->shared_slot_mask = (uint32_t)slots - 1;
    context->shared_cells = reserve(run, slots * context->shared_words * sizeof(uint64_t));
    context->needs_order = kernel->analysis.judges_shared || kernel->analysis.is_clocked ||
                           run->launch->may_start_early;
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

// --- What the launch may use

typedef struct {
    bool is_reached, is_written;
} Use;

// How the launch may use any allocation at all: through a pointer loaded from memory, through an
// argument that points outside its array, as for indices that start at 1, or through a tensor map.
static Use use_of_all(const GpuRun *run)
{
    if (run->kernel->analysis.written & ROOT_UNKNOWN)
        return (Use){true, true};
    uint64_t placed = 0, adrift = 0;
    for (uint32_t root = 0; root < run->kernel->argument_roots; root++) {
        uint64_t address = gpu_root_address(run, root);
        const Allocation *allocation = gpu_root_allocation(run, root);
        if (allocation && (!allocation->freed || allocation->address == address))
            placed |= 1ULL << root;
        else if (address >> 32 && !(address >> 56))
            adrift |= 1ULL << root;
    }
    Use use = {0};
    bool must_look = adrift || run->kernel->analysis.has_operations;
    for (ptrdiff_t i = 0; must_look && i < arrlen(run->kernel->sites); i++) {
        const Step *step = run->kernel->sites[i];
        if (step->is_tensor
                ? gpu_tensor_may_reach_any(run, step)
                : step->access.roots & adrift && !(step->access.roots & (placed | ~ARGUMENT_ROOTS)))
            use = (Use){true, use.is_written || step->writes};
    }
    return use;
}

static Use use_of(const GpuRun *run, const Allocation *allocation, Use use)
{
    const Analysis *analysis = &run->kernel->analysis;
    for (uint32_t root = 0; root < rewritten_roots(run->kernel); root++) {
        if (gpu_root_address(run, root) - allocation->address > allocation->size)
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

static bool is_guarded(const Allocation *allocation)
{
    return allocation->host_visible && !allocation->is_unguardable;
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

// Whether an address may have to be sought among all allocations.
static bool needs_catalog(const GpuRun *run)
{
    for (Roots roots = run->kernel->analysis.sole_roots; roots; roots &= roots - 1) {
        uint64_t address = gpu_root_address(run, (uint32_t)__builtin_ctzll(roots));
        const Allocation *allocation = allocation_at(address);
        if (!allocation || allocation->freed || allocation->address != address)
            return true;
    }
    return run->kernel->analysis.has_unrooted;
}

// Those that need more than the catalog says of them, as an stb_ds array to free.
static Allocation **choose_allocations(const GpuRun *run, Use of_all, GpuOptions options)
{
    Allocation **chosen = NULL;
    for (uint32_t root = 0; root < rewritten_roots(run->kernel); root++) {
        uint64_t address = gpu_root_address(run, root);
        arrput(chosen, allocation_at(address));
        arrput(chosen, allocation_at(address - 1));
    }
    FOR_EACH (map, run->maps)
        arrput(chosen, allocation_at(map->meaning.address));
    if (of_all.is_reached) {
        bool maps_all = options.tracks_footprints || run->may_store_poison;
        FOR_EACH (allocation, maps_all ? run->catalog->allocations : run->catalog->mapped)
            arrput(chosen, *allocation);
    }
    sort_allocations(chosen);
    return chosen;
}

// --- Regions

// A launch on one chunk of a large array gets a shadow for that chunk. The catalog has the rest.
static ByteRange part_to_shadow(const Allocation *allocation, ByteRange reach)
{
    ByteRange part = {reach.start / ALIGNMENT * ALIGNMENT,
                      MIN(ROUND_UP(reach.end, ALIGNMENT), allocation->size)};
    bool is_worth_it = allocation->size >= LEAST_DIVIDED && part.start < part.end &&
                       part.end - part.start <= allocation->size / 4;
    return is_worth_it ? part : (ByteRange){0, allocation->size};
}

// Its `states` is only a flag until place_maps() gives it an offset.
static void plan_region(GpuRun *run, Allocation *allocation, Use of_all, GpuOptions options)
{
    Use use = use_of(run, allocation, of_all);
    bool has_maps = options.tracks_footprints || is_guarded(allocation) || has_gaps(allocation);
    ArrayUse known = {true, false, {0, allocation->size}};
    if (!of_all.is_reached &&
        (use.is_written || (use.is_reached && has_maps && allocation->size >= LEAST_DIVIDED)))
        known = gpu_use_of_array(run, allocation);
    bool has_cells = use.is_written && known.may_race;
    ByteRange part = has_maps || has_cells ? part_to_shadow(allocation, known.reach)
                                           : (ByteRange){0, allocation->size};
    GpuRegion region = {allocation->address + part.start, part.end - part.start,
                        .may_write = use.is_written};
    region.map_bytes = ROUND_UP(words_in(region.size), ALIGNMENT);
    if (region.size < allocation->size && !run->catalog)
        run->catalog = catalog_take(run->device);
    if (use.is_written && of_all.is_written)
        region.cells = run->context.catalog_cells + catalog_find(run->catalog, allocation)->cells;
    else if (has_cells)
        region.cells = reserve(run, words_in(region.size) * sizeof(uint64_t));
    run->context.needs_order |= region.cells != 0;
    if (use.is_reached && (options.tracks_footprints || is_guarded(allocation)))
        region.touched_kinds =
            run->kernel->analysis.has_strong_accesses ? TOUCH_MAPS : 1U + use.is_written;

    Written *written = &allocation->written;
    if ((use.is_reached && options.is_out_of_step) ||
        written->travelled > MOST_TRAVELLED + allocation->size)
        written->excuse = EXEMPT_UNSEEN_WRITES;
    region.states = has_gaps(allocation)
                        ? use.is_reached && !written_is_excused(written)
                        : use.is_written && run->may_store_poison && !written->excuse;
    bool is_plain = !region.cells && !region.states && !region.touched_kinds;
    bool is_fast =
        region.start % WIDEST_ACCESS == 0 &&
        (is_plain || !(run->kernel->inlines_only_bounds || run->launch->may_start_early));
    region.fast_size = is_fast ? region.size : 0;
    arrput(run->tracked, ((Tracked){allocation, region, written->prefix}));
}

// The maps that the launch may change lie together.
static void place_maps(GpuRun *run)
{
    FOR_EACH (tracked, run->tracked)
        if (tracked->region.states && !tracked->region.may_write)
            tracked->region.states = reserve(run, tracked->region.map_bytes);
    run->maps_zone.start = run->bytes;
    FOR_EACH (tracked, run->tracked) {
        GpuRegion *region = &tracked->region;
        if (region->states && region->may_write)
            region->states = reserve(run, region->map_bytes);
        if (region->touched_kinds)
            region->touched = reserve(run, (1ULL + run->launch->may_start_early) *
                                               region->touched_kinds * region->map_bytes);
    }
    run->maps_zone.end = run->bytes;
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

static bool matters_to_host(const Allocation *allocation)
{
    return allocation && !allocation->freed &&
           (allocation->host_visible || (has_gaps(allocation) && !allocation->written.excuse));
}

bool gpu_leaves_nothing_behind(const GpuDevice *device, const Rewritten *kernel,
                               const Launch *launch)
{
    const Analysis *analysis = &kernel->analysis;
    if (analysis->may_abort || analysis->is_clocked || analysis->sets_conditions ||
        analysis->has_unseen_writes || launch->may_start_early)
        return false;
    GpuRun run = {device, kernel, launch, .tracked = NULL};
    bool matters = false;
    for (uint32_t root = 0; root < rewritten_roots(kernel); root++)
        matters |= matters_to_host(gpu_root_allocation(&run, root));
    if (matters || !use_of_all(&run).is_reached)
        return !matters;
    Catalog *catalog = catalog_take(device);
    FOR_EACH (allocation, catalog->mapped)
        matters |= matters_to_host(*allocation);
    catalog_release(device, catalog);
    return !matters;
}

void gpu_plan(GpuRun *run, GpuOptions options)
{
    const Analysis *analysis = &run->kernel->analysis;
    GpuContext *context = &run->context;
    // A launch that starts early is compared with what the one before it has touched.
    static bool has_seen_early_launch;
    has_seen_early_launch |= run->launch->may_start_early;
    options.tracks_footprints |=
        has_seen_early_launch || analysis->may_overlap || run->launch->needs_touches;
    if (analysis->has_unseen_writes)
        FOR_ALLOCATIONS (allocation)
            allocation->written.excuse = EXEMPT_UNSEEN_WRITES;

    gpu_choose_maps(run);
    reserve(run, 1); // so that no offset is 0
    plan_blocks(run, options);
    Use of_all = use_of_all(run);
    if (of_all.is_reached || needs_catalog(run))
        run->catalog = catalog_take(run->device);
    if (of_all.is_written)
        context->catalog_cells = reserve(run, run->catalog->cell_bytes);
    context->needs_order |= of_all.is_written;
    run->may_store_poison = may_store_poison(run);
    Allocation **chosen = choose_allocations(run, of_all, options);
    FOR_EACH (allocation, chosen)
        plan_region(run, *allocation, of_all, options);
    arrfree(chosen);
    place_maps(run);
    context->may_copy_unwritten = may_copy_unwritten(run);

    context->region_count = (uint32_t)arrlen(run->tracked);
    if (context->region_count > FEW_REGIONS && run->catalog)
        context->regions = reserve(run, context->region_count * sizeof(GpuRegion));
    else
        context->region_count = MIN(context->region_count, FEW_REGIONS);
    if (analysis->sets_conditions && gpu_conditions) {
        context->condition_count = (uint32_t)arrlen(gpu_conditions);
        context->conditions = reserve(run, context->condition_count * sizeof(GpuCondition));
    }
    if (run->maps)
        context->encoded_maps = reserve(run, arrlenu(run->maps) * sizeof *run->maps);
}
