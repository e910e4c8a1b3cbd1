// What src/runtime keeps about an allocation. Each group of fields belongs to the file named above.
#pragma once

#include "runtime/device.h"
#include "runtime/streams/stream_clock.h"

enum { PAGE_BYTES = 4096 };

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): its fields are grouped by owner
typedef struct HostState {
    // memory.c
    const void *context;
    unsigned flags;   // as given to the call that made it
    MemoryPool *pool; // of a stream-ordered allocation; `born` is its place in the stream
    Moment born;
    Moment *rebirths; // stb_ds array: a graph allocates it again, while its free is in a queue
    bool free_issued;
    bool is_borrowed; // on a GPU: found by asking the driver, so its free will not be seen

    // tensors/cache.c
    const struct Stream *cached_for;
    uint64_t recorded_streams; // a bit for each slot, modulo 64

    // history.c
    struct Layer *layers;
    struct LayerIndex *layer_index; // NULL while there are few layers

    // host_flag.c
    HASH_MAP(uint64_t, uint8_t *) earlier_values; // by the page's offset

    // peer.c
    HostCall set_by; // of a constant variable: the latest copy to it

    // mirror.c
    bool is_mirrored;

    // host/writes.c
    bool is_partly_written;
    uint64_t redzone;    // bytes after the allocation that hold the pattern
    uint64_t searched;   // bytes that have been compared with the pattern
    bool *touched_pages; // in place of the pattern
    long page_faults;    // of the process, when the pages were last looked at

    // host/watchpoint.c
    bool watches_end, watches_gaps;
    bool is_short_result; // work has left gaps in it, and no read of one has been reported since

    // guard.c
    uint8_t *protections; // by page
    uint64_t guarded_pages;

    // fault.c
    bool opened; // host code touched this device memory, and was let through

    // fetch.c
    struct LaunchRecord *last_launch; // that had the allocation as an argument, or wrote to it
    int32_t last_parameter;
    bool last_launch_wrote;

    // leftovers.c
    struct LaunchRecord *last_writer;
    bool is_written_in_chunks; // by launches of that kernel, with pointers to different parts

    // unread.c
    struct LaunchRecord *reader;
    bool may_be_read_whole;

    // short_grids.c
    uint64_t changed_after; // the number of the newest launch at the time
} HostState;

static inline HostState *state_of(Allocation *allocation)
{
    if (!allocation->host)
        allocation->host = NEW(HostState);
    return allocation->host;
}

// The host's address for the allocation, if it is host-visible.
static inline uint64_t state_host_address(const Allocation *allocation)
{
    return allocation->kind == MEMORY_REGISTERED ? (uintptr_t)allocation->data
                                                 : allocation->address;
}

// Registered memory has two addresses, and this takes either.
static inline uint64_t state_offset(const Allocation *allocation, uint64_t address)
{
    return address -
           (allocation_range_holds(address) ? allocation->address : state_host_address(allocation));
}
