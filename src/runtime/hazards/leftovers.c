#include "runtime/hazards/leftovers.h"

#include "finding/channel.h"
#include "ir/indices/short_grid.h"
#include "runtime/call.h"
#include "runtime/hazards/guard.h"
#include "runtime/state.h"

enum { MOST_ANALYSES = 64 }; // of one kernel with one shape of launch

// Leftovers in pinned or managed memory, as they were when the host waited.
typedef struct {
    ShortGrid found;
    uint64_t offset; // of the first
    uint64_t hash;   // of the bytes from there on, up to a page
    bool is_read;
} Handed;

static HASH_MAP(const Allocation *, Handed) handed;

static Handed *handed_of(const Allocation *allocation)
{
    ptrdiff_t index = hmlen(handed) > 0 ? hmgeti(handed, allocation) : -1;
    return index < 0 ? NULL : &handed[index].value;
}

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
    if (handed_of(allocation))
        (void)hmdel(handed, allocation);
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
static uint32_t *analyses_like(const Launch *launch)
{
    static HASH_MAP(uint64_t, uint32_t) analyses;
    uint64_t key = (uintptr_t)launch->kernel;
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

static bool analyze(Allocation *allocation, ShortGrid *found)
{
    const HostState *state = state_of(allocation);
    if (!state->last_writer || state->is_written_in_chunks)
        return false;
    const Launch *launch = &state->last_writer->launch;
    uint32_t *analyses = analyses_like(launch);
    if (*analyses >= MOST_ANALYSES || launch->is_unchecked ||
        site_is_in_algorithm(launch->kernel->site))
        return false;
    ++*analyses;
    ByteRange memory = {allocation->address, allocation->address + allocation->size};
    uint64_t offsets = 0;
    return short_grid_find(ir_of(launch), launch, memory, roots_into(launch, allocation, &offsets),
                           found);
}

void leftovers_check_fetch(Allocation *allocation, const Touch *reads, size_t count, HostCall call)
{
    ShortGrid found;
    if (!analyze(allocation, &found))
        return;
    // A fetch of what was never written has a finding of its own.
    uint64_t missed = found.first_missed - allocation->address;
    if (written_skip(&allocation->written, missed, missed + 1, true) == missed &&
        !allocation->written.excuse)
        return;
    for (size_t i = 0; i < count; i++)
        if (reads[i].range.start <= missed && missed < reads[i].range.end) {
            report(&found, &allocation->host->last_writer->launch, allocation, call);
            return;
        }
}

// --- Pinned and managed memory

// It opens the pages, since there may be no second mapping.
static uint64_t hash_from(Allocation *allocation, uint64_t offset)
{
    guard_lift(allocation);
    uint64_t hash = 0, end = MIN(offset + PAGE_BYTES, allocation->size);
    for (; allocation->data && offset < end; offset++)
        hash = hash_mix(hash, allocation->data[offset]);
    return hash;
}

bool leftovers_hand_to_host(Allocation *allocation)
{
    ShortGrid found;
    if (!allocation->host_visible || handed_of(allocation) || !analyze(allocation, &found))
        return false;
    --*analyses_like(&allocation->host->last_writer->launch); // only the last of them is reported
    uint64_t offset = found.first_missed - allocation->address;
    const Allocation *key = allocation;
    hmput(handed, key, ((Handed){found, offset, .hash = hash_from(allocation, offset)}));
    return true;
}

uint64_t leftovers_first_unread(const Allocation *allocation)
{
    const Handed *left = handed_of(allocation);
    return left && !left->is_read ? left->offset : allocation->size;
}

void leftovers_note_access(Allocation *allocation, ByteRange range)
{
    if (range.end <= leftovers_first_unread(allocation))
        return;
    handed_of(allocation)->is_read = true;
    guard_update(allocation, (ByteRange){0, allocation->size});
}

void leftovers_check_at_end(Allocation *allocation)
{
    const Handed *left = handed_of(allocation);
    if (left && (left->is_read || !guard_sees_reads(allocation, left->offset)) &&
        hash_from(allocation, left->offset) == left->hash)
        report(&left->found, &allocation->host->last_writer->launch, allocation, (HostCall){0});
    leftovers_forget(allocation);
}
