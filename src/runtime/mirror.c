// The pages are shared anonymous memory, so mremap can map them a second time, and mincore tells
// which pages have been touched through either mapping.
#include "runtime/mirror.h"

#include "runtime/state.h"

#include <sys/mman.h>
#include <sys/resource.h>

static Allocation **partly_touched;

static uint64_t mapped_bytes(uint64_t size)
{
    return ROUND_UP(size, PAGE_BYTES);
}

void mirror_close_addresses(const Allocation *allocation)
{
    (void)mmap((void *)allocation->address, mapped_bytes(allocation->size), PROT_NONE,
               MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

Allocation *mirror_new(MemoryKind kind, uint64_t size)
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
    allocation->host_visible = true;
    state_of(allocation)->touched_pages = NEW_ARRAY(bool, bytes / PAGE_BYTES);
    arrput(partly_touched, allocation);
    return allocation;
}

void mirror_free(Allocation *allocation)
{
    REMOVE_FROM(partly_touched, allocation);
    free(allocation->host->touched_pages);
    mirror_close_addresses(allocation);
    munmap(allocation->data, mapped_bytes(allocation->size));
    allocation_free(allocation);
}

// What a kernel computed from uninitialized values stays marked until the host synchronizes.
static void mark_page(Written *written, uint64_t page)
{
    uint64_t start = page * PAGE_BYTES, end = MIN(start + PAGE_BYTES, written->size);
    if (!written->has_computed) {
        written_mark(written, start, end - start);
        return;
    }
    for (uint64_t offset = start; offset < end; offset += 4)
        if (!(written->states[offset / 4] & WORD_COMPUTED))
            written_mark(written, offset, MIN(4, end - offset));
}

// True once every page has been touched.
static bool note_pages(Allocation *allocation, bool assume_all)
{
    uint64_t pages = mapped_bytes(allocation->size) / PAGE_BYTES, untouched = 0;
    bool *touched = allocation->host->touched_pages;
    uint8_t *resident = must_allocate(pages);
    assume_all = assume_all || mincore(allocation->data, allocation->size, resident) != 0;
    for (uint64_t page = 0; page < pages; page++) {
        if (!touched[page] && (assume_all || resident[page] & 1)) {
            touched[page] = true;
            mark_page(&allocation->written, page);
        }
        untouched += !touched[page];
    }
    free(resident);
    return untouched == 0;
}

static void note_all(bool assume_all)
{
    for (ptrdiff_t i = arrlen(partly_touched) - 1; i >= 0; i--)
        if (note_pages(partly_touched[i], assume_all))
            arrdelswap(partly_touched, i);
}

// The first touch of a page is a page fault, and counting those is cheaper than looking at pages.
// A system that does not count them says 0.
static bool any_page_fault_since_last_time(void)
{
    static long faults;
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    long before = faults;
    faults = usage.ru_minflt + usage.ru_majflt;
    return faults == 0 || faults != before;
}

void mirror_note_touched_pages(void)
{
    if (arrlen(partly_touched) > 0 && any_page_fault_since_last_time())
        note_all(false);
}

void mirror_assume_written(void)
{
    note_all(true);
}
