// Allocations and their addresses. All lie in one reserved, inaccessible range, far apart and not
// soon reused, so that a bad index is blamed on the right array and host code faults on a device
// pointer. The bytes themselves are elsewhere, at `data`. Safe to call from any thread.
#pragma once

#include "finding/finding.h"
#include "model/written.h"

// A call by host code.
typedef struct {
    const HostStack *stack;
    const char *name; // "cudaMalloc"; a string that lives for ever
} HostCall;

typedef uint32_t DeviceSet; // a bit for each ordinal

typedef struct Allocation {
    uint64_t id;
    MemoryKind kind;
    uint64_t address, size;
    uint64_t pitch, width; // of a pitched allocation; else 0
    const char *name;      // of a variable
    uint8_t *data;         // readable and writable for as long as it lives
    bool owns_data;
    bool host_visible;    // host code can reach it without a copy
    bool is_unguardable;  // and its pages cannot be protected against early accesses
    bool is_read_only;    // registered as read-only for the device
    uint8_t device;       // that it was allocated on
    DeviceSet barred;     // the devices whose kernels have no access to it
    bool is_from_pool;    // of stream-ordered allocations
    bool is_size_unknown; // of a host's variable: `size` is only the most that it can be
    bool freed;
    bool keeps_address;    // even while freed, so that a graph can allocate it again
    DeviceSet graph_peers; // to which that graph gives access
    Written written;

    HostCall made_by, freed_by;
    const Site *made_at, *freed_at; // in place of those calls, for MEMORY_HEAP
    struct {
        ByteRange range; // holds the gaps that it brought
        HostCall call, source;
    } upload; // the latest of host memory that nothing had written

    // Owned by runtime/state.h and by the CPU engine.
    struct HostState *host;
    struct PageDirectory *pages;
} Allocation;

static inline bool allocation_is_barred(const Allocation *allocation, int device)
{
    return allocation->barred >> device & 1;
}

// The address is a multiple of the page size. The bytes are zeroed and count as uninitialized. With
// `data`, those bytes are used instead and stay the caller's. NULL if memory runs out.
Allocation *allocation_new(MemoryKind kind, uint64_t size, void *data);

// A record of memory that a real driver or the C library has allocated; see adopted.h. Its `data`
// is its address, and so is usable only if the memory is host-visible.
Allocation *allocation_adopt(MemoryKind kind, uint64_t address, uint64_t size, bool is_for_gpu);

// Has a new allocation use the caller's bytes in place of its own.
void allocation_borrow_data(Allocation *allocation, uint8_t *data);

// Lets kernels also reach an allocation at `data`, the host's own address for it.
void allocation_alias_host(Allocation *allocation);

// Releases the bytes. The record stays for ever, and is found by address until that is reused.
void allocation_free(Allocation *allocation);
// Gives fresh bytes to a freed allocation that kept its address. False if memory runs out.
bool allocation_revive(Allocation *allocation);

// The allocation, live or freed, that holds the address, or NULL.
Allocation *allocation_at(uint64_t address);
// The allocation that a stray address most likely came from, or NULL. Slow.
Allocation *allocation_nearest(uint64_t address);
bool allocation_range_holds(uint64_t address);

uint64_t allocation_largest_size(void); // among all that there have been
uint64_t allocation_newest_id(void);    // ids rise

uint64_t allocation_count(void);   // of live ones
uint64_t allocation_changes(void); // it rises whenever one becomes live or is freed
// The live allocations, oldest first, as an stb_ds array to free.
Allocation **allocation_list(void);
// Sets `item` to each live allocation. The loop may allocate and free, and must run to its end.
#define FOR_ALLOCATIONS(item)                                                            \
    for (Allocation **item##_all = allocation_list(), **item##_next = item##_all, *item; \
         item##_next - item##_all < arrlen(item##_all) ? (item = *item##_next++) != NULL \
                                                       : (arrfree(item##_all), false);)

// `source` has allocated the host's memory.
void allocation_note_upload(Allocation *allocation, ByteRange gaps, HostCall call, HostCall source);

// Sets the finding's memory, and adds the places of the allocation and of any free.
void allocation_describe(const Allocation *allocation, int64_t offset, Finding *finding);
