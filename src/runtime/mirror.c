// The pages are shared anonymous memory, so mremap can map them a second time. Where there are too
// many allocations for that, they come from the heap, and are found like those of a real driver.
#include "runtime/mirror.h"

#include "model/adopted.h"
#include "runtime/host/writes.h"
#include "runtime/state.h"

#include <sys/mman.h>

enum { ALIGNMENT = 256, MOST_IN_QUARANTINE = 1024, LARGEST_IN_QUARANTINE = 64 << 10 };

static uint32_t mirrors;

static uint64_t mapped_bytes(uint64_t size)
{
    return ROUND_UP(size, PAGE_BYTES);
}

void mirror_close_addresses(const Allocation *allocation)
{
    (void)mmap((void *)allocation->address, mapped_bytes(allocation->size), PROT_NONE,
               MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

static Allocation *map_twice(MemoryKind kind, uint64_t size)
{
    uint64_t bytes = mapped_bytes(size);
    void *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED)
        return NULL;
    Allocation *allocation = allocation_new(kind, size, data);
    if (!allocation || mremap(data, 0, bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
                              (void *)allocation->address) == MAP_FAILED) {
        if (allocation)
            allocation_free(allocation);
        munmap(data, bytes);
        return NULL;
    }
    mirrors++;
    if (kind != MEMORY_VARIABLE && !host_writes_begin(allocation, bytes - size))
        host_writes_follow_pages(allocation);
    return allocation;
}

static Allocation *take_from_heap(MemoryKind kind, uint64_t size)
{
    void *data = aligned_alloc(ALIGNMENT, ROUND_UP(size + ADOPTED_MARGIN, ALIGNMENT));
    if (!data)
        return NULL;
    Allocation *allocation = allocation_adopt(kind, (uintptr_t)data, size, false);
    allocation->is_unguardable = true;
    if (!host_writes_begin(allocation, ADOPTED_MARGIN))
        written_mark(&allocation->written, 0, size);
    return allocation;
}

Allocation *mirror_new(MemoryKind kind, uint64_t size)
{
    Allocation *allocation = mirrors < MOST_MIRRORS || size >= MIB || kind == MEMORY_VARIABLE
                                 ? map_twice(kind, size)
                                 : take_from_heap(kind, size);
    if (allocation)
        allocation->host_visible = state_of(allocation)->is_mirrored = true;
    return allocation;
}

static void give_to_heap(Allocation *allocation)
{
    static Allocation *quarantine[MOST_IN_QUARANTINE];
    static uint64_t freed;
    Allocation *evicted = allocation;
    if (allocation->size <= LARGEST_IN_QUARANTINE) {
        evicted = quarantine[freed % MOST_IN_QUARANTINE];
        quarantine[freed++ % MOST_IN_QUARANTINE] = allocation;
    }
    if (evicted) {
        adopted_remove(evicted);
        free((void *)evicted->address);
    }
}

void mirror_free(Allocation *allocation)
{
    if (allocation_range_holds(allocation->address)) {
        mirror_close_addresses(allocation);
        munmap(allocation->data, mapped_bytes(allocation->size));
        mirrors--;
    } else {
        give_to_heap(allocation);
    }
    allocation_free(allocation);
}
