#include "runtime/hazards/leftovers.h"

#include "finding/channel.h"
#include "ir/indices/short_grid.h"
#include "runtime/call.h"
#include "runtime/state.h"

enum { MOST_ANALYSES = 64 }; // of one kernel with one shape of launch

// The arguments that point into the allocation, and the sum of their offsets in it.
static Roots roots_into(const Launch *launch, const Allocation *allocation, uint64_t *offsets)
{
    Roots roots = 0;
    for (uint64_t root = 0, word = 0;
         root < MIN(launch->kernel->parameter_bytes / sizeof word, ROOT_ARGUMENTS); root++) {
        memcpy(&word, launch->arguments + root * sizeof word, sizeof word);
        if (word - allocation->address < allocation->size) {
            roots |= 1ULL << root;
            *offsets += word - allocation->address;
        }
    }
    return roots;
}

void leftovers_forget(Allocation *allocation)
{
    HostState *state = state_of(allocation);
    fetch_release_record(state->last_writer);
    state->last_writer = NULL;
    state->is_written_in_chunks = false;
}

void leftovers_note_launch(LaunchRecord *record, Allocation *allocation)
{
    HostState *state = state_of(allocation);
    const LaunchRecord *earlier = state->last_writer;
    uint64_t offsets = 0, earlier_offsets = 0;
    roots_into(&record->launch, allocation, &offsets);
    bool is_chunk = earlier && earlier->launch.kernel == record->launch.kernel;
    if (is_chunk) {
        roots_into(&earlier->launch, allocation, &earlier_offsets);
        is_chunk = state->is_written_in_chunks || offsets != earlier_offsets;
    }
    record->references++;
    leftovers_forget(allocation);
    state->last_writer = record;
    state->is_written_in_chunks = is_chunk;
}

// A program that fetches after each of many launches pays for the first few only.
static bool is_worth_analyzing(const Launch *launch)
{
    static HASH_MAP(uint64_t, uint32_t) analyses;
    uint64_t key = (uintptr_t)launch->kernel;
    const uint32_t shape[] = {launch->grid.x,  launch->grid.y,  launch->grid.z,
                              launch->block.x, launch->block.y, launch->block.z};
    for (size_t i = 0; i < COUNT_OF(shape); i++)
        key = hash_mix(key, shape[i]);
    uint32_t before = hmget(analyses, key);
    hmput(analyses, key, MIN(before + 1, MOST_ANALYSES));
    return before < MOST_ANALYSES && !launch->is_unchecked &&
           !site_is_in_algorithm(launch->kernel->site);
}

static const Ir *ir_of(const Launch *launch)
{
    static HASH_MAP(const PtxFunction *, const Ir *) built;
    if (hmgeti(built, launch->kernel) < 0)
        hmput(built, launch->kernel, ir_build(launch->program, launch->kernel));
    return hmget(built, launch->kernel);
}

static void report(const ShortGrid *found, const Launch *launch, const Allocation *allocation,
                   HostCall fetch)
{
    uint64_t key = hash_mix(call_key(CAUSE_GRID_FALLS_SHORT, launch->call), site_key(found->check));
    if (!channel_is_new(key, 1))
        return;
    Finding *finding = finding_new(CAUSE_GRID_FALLS_SHORT);
    finding->facts.short_grid = found->facts;
    const MemoryAccess *access = &found->store->access;
    int root = sole_argument(access->roots);
    Place *store = finding_add_site(finding, ROLE_WRITE, found->store->site);
    store->size = access->size;
    store->stride = access->stride;
    store->parameter = root < 0 ? NO_PARAMETER : ptx_parameter_at(launch->kernel, 8ULL * root);
    finding_add_site(finding, ROLE_CONDITION, found->check);
    if (fetch.stack)
        finding_add_host(finding, ROLE_CALL, fetch.stack, fetch.name);
    launch_describe(launch, finding);
    allocation_describe(allocation, (int64_t)(found->first_missed - allocation->address), finding);
    channel_send(key, finding);
}

void leftovers_check_fetch(Allocation *allocation, const Touch *reads, size_t count, HostCall call)
{
    const HostState *state = state_of(allocation);
    if (!state->last_writer || state->is_written_in_chunks)
        return;
    const Launch *launch = &state->last_writer->launch;
    ByteRange memory = {allocation->address, allocation->address + allocation->size};
    uint64_t offsets = 0;
    ShortGrid found;
    if (!is_worth_analyzing(launch) ||
        !short_grid_find(ir_of(launch), launch, memory, roots_into(launch, allocation, &offsets),
                         &found))
        return;
    // A fetch of what was never written has a finding of its own.
    uint64_t missed = found.first_missed - allocation->address;
    if (written_skip(&allocation->written, missed, missed + 1, true) == missed &&
        !allocation->written.excuse && call.stack)
        return;
    for (size_t i = 0; i < count; i++)
        if (reads[i].range.start <= missed && missed < reads[i].range.end) {
            report(&found, launch, allocation, call);
            return;
        }
}

void leftovers_check_at_end(Allocation *allocation)
{
    if (allocation->host_visible)
        leftovers_check_fetch(allocation, &(Touch){.range = {0, allocation->size}}, 1,
                              (HostCall){0});
    leftovers_forget(allocation);
}
