#include "runtime/hazards/leftovers.h"

#include "runtime/call.h"
#include "runtime/hazards/guard.h"
#include "runtime/hazards/short_grids.h"
#include "runtime/state.h"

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

void leftovers_forget(Allocation *allocation)
{
    HostState *state = state_of(allocation);
    fetch_release_record(state->last_writer);
    short_grids_note_change(allocation);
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
    launch_roots_into(&record->launch, allocation, &offsets);
    bool is_chunk = earlier && earlier->launch.kernel == record->launch.kernel;
    if (is_chunk) {
        launch_roots_into(&earlier->launch, allocation, &earlier_offsets);
        is_chunk = state->is_written_in_chunks || offsets != earlier_offsets;
    }
    record->references++;
    leftovers_forget(allocation);
    state->last_writer = record;
    state->is_written_in_chunks = is_chunk;
}

static bool analyze(Allocation *allocation, ShortGrid *found)
{
    const HostState *state = state_of(allocation);
    if (!state->last_writer || state->is_written_in_chunks)
        return false;
    return short_grids_find(&state->last_writer->launch, allocation, GRID_OVER_RESULT, found);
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
            short_grids_report(&found, &allocation->host->last_writer->launch, allocation, call);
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
    short_grids_refund(&allocation->host->last_writer->launch); // only the last of them is reported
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
        short_grids_report(&left->found, &allocation->host->last_writer->launch, allocation,
                           (HostCall){0});
    leftovers_forget(allocation);
}
