// Each page's protection is remembered, so that work which repeats itself costs no system call.
#include "host/guard.h"

#include "host/footprint.h"

#include <sys/mman.h>

typedef enum { PAGE_OPEN, PAGE_READ_ONLY, PAGE_CLOSED } Protection;

// Every run of pages is a mapping to the system, which allows a process only so many.
enum { MOST_RUNS = 256 };

static const int permissions[] = {
    [PAGE_OPEN] = PROT_READ | PROT_WRITE, [PAGE_READ_ONLY] = PROT_READ, [PAGE_CLOSED] = PROT_NONE};

static Allocation **guarded_registered, **suspended;

// Registered memory may begin inside a page.
static uint64_t lead_of(const Allocation *allocation)
{
    return state_host_address(allocation) % PAGE_BYTES;
}

static uint64_t page_count(const Allocation *allocation)
{
    return ROUND_UP(lead_of(allocation) + allocation->size, PAGE_BYTES) / PAGE_BYTES;
}

static Protection needed(const Allocation *allocation, uint64_t page)
{
    int64_t start = (int64_t)(page * PAGE_BYTES - lead_of(allocation)), end = start + PAGE_BYTES;
    bool is_partial = start < 0 || (uint64_t)end > allocation->size;
    if (is_partial && allocation->kind == MEMORY_REGISTERED)
        return PAGE_OPEN; // the rest holds other data of the program
    ByteRange range = {start, MIN((uint64_t)end, allocation->size)};
    if (footprint_forbids(allocation, range, TOUCH_READ))
        return PAGE_CLOSED;
    return footprint_forbids(allocation, range, TOUCH_WRITE) ? PAGE_READ_ONLY : PAGE_OPEN;
}

static bool protect(Allocation *allocation, uint64_t first, uint64_t end, Protection protection)
{
    HostState *state = allocation->host;
    uint64_t base = state_host_address(allocation) - lead_of(allocation);
    if (mprotect((void *)(base + first * PAGE_BYTES), (end - first) * PAGE_BYTES,
                 permissions[protection]) != 0)
        return false;
    for (uint64_t page = first; page < end; page++) {
        state->guarded_pages += (protection != PAGE_OPEN) - (state->protections[page] != PAGE_OPEN);
        state->protections[page] = protection;
    }
    return true;
}

static void track_registered(Allocation *allocation)
{
    if (allocation->kind != MEMORY_REGISTERED)
        return;
    for (ptrdiff_t i = arrlen(guarded_registered) - 1; i >= 0; i--)
        if (guarded_registered[i] == allocation)
            arrdelswap(guarded_registered, i);
    if (allocation->host->guarded_pages > 0)
        arrput(guarded_registered, allocation);
}

void guard_lift(Allocation *allocation)
{
    HostState *state = state_of(allocation);
    if (state->guarded_pages == 0)
        return;
    uint64_t first = 0, end = page_count(allocation);
    while (state->protections[first] == PAGE_OPEN)
        first++;
    while (state->protections[end - 1] == PAGE_OPEN)
        end--;
    protect(allocation, first, end, PAGE_OPEN);
    track_registered(allocation);
}

void guard_update(Allocation *allocation, ByteRange range)
{
    HostState *state = allocation->host;
    if (!allocation->host_visible || state->unguardable)
        return;
    if (!state->protections)
        state->protections = must_allocate(page_count(allocation));

    uint64_t page = (lead_of(allocation) + range.start) / PAGE_BYTES;
    uint64_t end = ROUND_UP(lead_of(allocation) + range.end, PAGE_BYTES) / PAGE_BYTES;
    for (int runs = 0; page < end;) {
        uint64_t first = page;
        Protection protection = needed(allocation, page++);
        if (protection == state->protections[first])
            continue;
        while (page < end && needed(allocation, page) == protection)
            page++;
        if (++runs > MOST_RUNS || !protect(allocation, first, page, protection)) {
            guard_lift(allocation);
            return;
        }
    }
    track_registered(allocation);
}

void guard_suspend(void)
{
    while (arrlen(guarded_registered) > 0) {
        Allocation *allocation = arrpop(guarded_registered);
        arrput(suspended, allocation);
        guard_lift(allocation);
    }
}

void guard_resume(void)
{
    while (arrlen(suspended) > 0) {
        Allocation *allocation = arrpop(suspended);
        guard_update(allocation, (ByteRange){0, allocation->size});
    }
}
