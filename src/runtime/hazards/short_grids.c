#include "runtime/hazards/short_grids.h"

#include "finding/channel.h"
#include "runtime/call.h"
#include "runtime/engine.h"
#include "runtime/memory.h"
#include "runtime/state.h"

enum { MOST_ANALYSES = 64 }; // of one kernel with one shape of launch
enum { MOST_RECALLED = 64 }; // values, in one analysis

// --- What launches were given

typedef struct {
    uint32_t first[OTHER_WORDS]; // of its first launch
    ArgumentWords varied;
} ArgumentHistory;

static uint64_t newest_launch;

// By the kernel's name, since each device has its own copy of it.
static ArgumentHistory *history_of(const Launch *launch)
{
    static HASH_MAP(const char *, ArgumentHistory *) histories;
    if (!histories)
        sh_new_strdup(histories);
    ArgumentHistory *history = shget(histories, launch->kernel->name);
    if (history)
        return history;
    history = NEW_WITH(ArgumentHistory, .varied = 1U << OTHER_WORDS);
    memcpy(history->first, launch->arguments,
           MIN(launch->kernel->parameter_bytes, sizeof history->first));
    shput(histories, launch->kernel->name, history);
    return history;
}

void short_grids_note_launch(const Launch *launch)
{
    newest_launch = MAX(newest_launch, launch->number);
    if (!launch->arguments)
        return;
    ArgumentHistory *history = history_of(launch);
    for (size_t word = 0; word < MIN(launch->kernel->parameter_bytes / 4, OTHER_WORDS); word++)
        history->varied |=
            (ArgumentWords)(memcmp(&history->first[word], launch->arguments + 4 * word, 4) != 0)
            << word;
}

void short_grids_note_change(Allocation *allocation)
{
    state_of(allocation)->changed_after = newest_launch;
}

static HASH_MAP(uint64_t, uint64_t) recalled; // by address and size, since each walk asks again

// Memory still holds what the launch read, unless work has changed it or the host can.
static bool recall(const Launch *launch, uint64_t address, size_t size, uint64_t *bits)
{
    uint64_t key = hash_mix(address, size);
    if (hmgeti(recalled, key) >= 0) {
        *bits = hmget(recalled, key);
        return true;
    }
    Allocation *allocation = memory_at(address);
    if (!allocation || allocation->host_visible || hmlen(recalled) == MOST_RECALLED ||
        state_of(allocation)->changed_after >= launch->number ||
        address + size > allocation->address + allocation->size ||
        !engine->peek(bits, allocation, address - allocation->address, size))
        return false;
    hmput(recalled, key, *bits);
    return true;
}

// --- Analyses

// A program that fetches after each of many launches pays for the first few only.
static uint32_t *analyses_like(const Launch *launch, GridOver over)
{
    static HASH_MAP(uint64_t, uint32_t) analyses;
    uint64_t key = (uintptr_t)launch->kernel + over;
    const uint32_t shape[] = {launch->grid.x,  launch->grid.y,  launch->grid.z,
                              launch->block.x, launch->block.y, launch->block.z};
    for (size_t i = 0; i < COUNT_OF(shape); i++)
        key = hash_mix(key, shape[i]);
    if (hmgeti(analyses, key) < 0)
        hmput(analyses, key, 0);
    return &hmgetp(analyses, key)->value;
}

static const Ir *ir_of(const Launch *launch)
{
    static HASH_MAP(const PtxFunction *, const Ir *) built;
    if (hmgeti(built, launch->kernel) < 0)
        hmput(built, launch->kernel, ir_build(launch->program, launch->kernel));
    return hmget(built, launch->kernel);
}

bool short_grids_find(const Launch *launch, const Allocation *allocation, GridOver over,
                      ShortGrid *found)
{
    uint32_t *analyses = analyses_like(launch, over);
    if (*analyses >= MOST_ANALYSES || launch->is_unchecked ||
        site_is_in_algorithm(launch->kernel->site))
        return false;
    ++*analyses;
    Dim3 block = launch->block, grid = launch->grid;
    WalkPlan plan = {
        ir_of(launch),           launch, {block.x, block.y, block.z}, {grid.x, grid.y, grid.z},
        over == GRID_OVER_INPUT, recall};
    ByteRange memory = {allocation->address, allocation->address + allocation->size};
    uint64_t offsets = 0;
    hmfree(recalled);
    return short_grid_find(&plan, memory, launch_roots_into(launch, allocation, &offsets), found) &&
           (over == GRID_OVER_RESULT || short_grid_only_gathers(plan));
}

void short_grids_refund(const Launch *launch)
{
    --*analyses_like(launch, GRID_OVER_RESULT);
}

// --- Reports

typedef struct {
    Finding *finding;
    const ArgumentHistory *history;
    ArgumentWords offsets;
} Deferred;

static HASH_MAP(uint64_t, Deferred) deferred; // by the finding's key

static Finding *describe(const ShortGrid *found, const Launch *launch, const Allocation *allocation,
                         HostCall fetch)
{
    Finding *finding = finding_new(CAUSE_GRID_FALLS_SHORT);
    finding->facts.short_grid = found->facts;
    const MemoryAccess *access = &found->access->access;
    int root = sole_argument(access->roots);
    Place *place =
        finding_add_site(finding, found->access->effect == EFFECT_LOAD ? ROLE_READ : ROLE_WRITE,
                         found->access->site);
    place->size = access->size;
    place->stride = access->stride;
    place->parameter = root < 0 ? NO_PARAMETER : ptx_parameter_at(launch->kernel, 8ULL * root);
    finding_add_site(finding, ROLE_CONDITION, found->check);
    if (fetch.stack)
        finding_add_host(finding, ROLE_CALL, fetch.stack, fetch.name);
    launch_describe(launch, finding);
    allocation_describe(allocation, (int64_t)(found->first_missed - allocation->address), finding);
    return finding;
}

void short_grids_report(const ShortGrid *found, const Launch *launch, const Allocation *allocation,
                        HostCall fetch)
{
    uint64_t key = hash_mix(call_key(CAUSE_GRID_FALLS_SHORT, launch->call), site_key(found->check));
    if (!found->offsets && channel_is_new(key, 1))
        channel_send(key, describe(found, launch, allocation, fetch));
    if (found->offsets && hmgeti(deferred, key) < 0)
        hmput(deferred, key,
              ((Deferred){describe(found, launch, allocation, fetch), history_of(launch),
                          found->offsets}));
}

void short_grids_conclude(void)
{
    for (ptrdiff_t i = 0; i < hmlen(deferred); i++) {
        Deferred waiting = deferred[i].value;
        if (!(waiting.history->varied & waiting.offsets) && channel_is_new(deferred[i].key, 1))
            channel_send(deferred[i].key, waiting.finding);
        else
            free(waiting.finding);
    }
    hmfree(deferred);
}
