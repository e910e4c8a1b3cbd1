#include "runtime/hazards/unread.h"

#include "runtime/hazards/short_grids.h"
#include "runtime/state.h"

static void set_reader(HostState *state, LaunchRecord *record)
{
    if (record)
        record->references++;
    fetch_release_record(state->reader);
    state->reader = record;
}

void unread_give_up(Allocation *allocation)
{
    set_reader(state_of(allocation), NULL);
    allocation->host->may_be_read_whole = true;
}

// Launches with other pointers into it, or other numbers of threads, may share the work.
static uint64_t part_of(const Launch *launch, const Allocation *allocation)
{
    uint64_t offsets = 0;
    launch_roots_into(launch, allocation, &offsets);
    return hash_mix(offsets, dim3_volume(launch->grid) * dim3_volume(launch->block));
}

void unread_note_launch(LaunchRecord *record, Allocation *allocation)
{
    HostState *state = state_of(allocation);
    if (state->may_be_read_whole || (state->reader && part_of(&state->reader->launch, allocation) !=
                                                          part_of(&record->launch, allocation)))
        unread_give_up(allocation);
    else
        set_reader(state, record);
}

// The check may be against a capacity, of which the program has filled only what the grid covers.
static bool was_filled(const Allocation *allocation, uint64_t address)
{
    uint64_t offset = address - allocation->address;
    return written_skip(&allocation->written, offset, offset + 1, true) > offset;
}

void unread_check_at_end(Allocation *allocation)
{
    HostState *state = state_of(allocation);
    ShortGrid found;
    if (state->reader &&
        short_grids_find(&state->reader->launch, allocation, GRID_OVER_INPUT, &found) &&
        was_filled(allocation, found.first_missed))
        short_grids_report(&found, &state->reader->launch, allocation, (HostCall){0});
    set_reader(state, NULL);
}

void unread_check_all(void)
{
    FOR_ALLOCATIONS (allocation)
        unread_check_at_end(allocation);
    short_grids_conclude();
}
