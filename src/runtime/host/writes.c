// Compares the memory with the pattern that it was given (pattern.h), or asks mincore about its
// pages.
#include "runtime/host/writes.h"

#include "finding/channel.h"
#include "model/blame.h"
#include "runtime/call.h"
#include "runtime/hazards/guard.h"
#include "runtime/host/not_finite.h"
#include "runtime/host/pattern.h"
#include "runtime/state.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

// A pattern commits memory that the program may never use, and each launch compares what is left.
#define LARGEST_PATTERN (64 * MIB)
#define PATTERN_BUDGET (512 * MIB) // after which only small allocations get one
#define SEARCH_BUDGET (256 * MIB)  // for an allocation, beyond SEARCHES times its size
enum { SEARCHES = 8, LEAST_SEARCH_COST = 64 << 10, COST_OF_GAP = 256 };

static Allocation **partly_written;

// On a GPU there is no second mapping, so the pages are opened to be read.
static bool open_pages(Allocation *allocation)
{
    bool is_closed =
        (uintptr_t)allocation->data == allocation->address && allocation->host->guarded_pages;
    if (is_closed)
        guard_lift(allocation);
    return is_closed;
}

// --- The redzone

static void check_redzone(Allocation *allocation, const void *faulted)
{
    HostState *state = allocation->host;
    const uint8_t *zone = allocation->data + allocation->size;
    if (pattern_holds(zone, state->redzone))
        return;
    uint64_t first = 0;
    while (pattern_holds(zone + first, 1))
        first++;
    state->redzone = 0;

    Cause cause = faulted ? CAUSE_HOST_ACCESS_OUTSIDE : CAUSE_REDZONE_WRITTEN;
    uint64_t key = call_key(cause, allocation->made_by);
    if (!channel_is_new(key, 1))
        return;
    Finding *finding = finding_new(cause);
    if (faulted) {
        finding_add_host(finding, ROLE_WRITE, host_stack_at_fault(faulted), NULL);
    } else {
        if (call_current.name)
            finding_add_host(finding, ROLE_CALL, call_site().stack, NULL);
    }
    allocation_describe(allocation, (int64_t)(allocation->size + first), finding);
    channel_send(key, finding);
}

// A real driver takes its memory away when the last user releases a context, which is not observed.
static bool has_redzone(const Allocation *allocation)
{
    return allocation->host->redzone &&
           (allocation->host->is_mirrored ||
            blame_stray_pointer((uintptr_t)allocation->data) == CAUSE_HOST_POINTER);
}

static pid_t owner;     // a forked child has no managed memory
static ByteRange reach; // of the loops that may run on from the end of an allocation

static ByteRange reach_of(const Allocation *allocation)
{
    enum { WIDEST_ELEMENT = 64 };
    return (ByteRange){allocation->address + allocation->size,
                       allocation->address + WIDEST_ELEMENT * allocation->size + LARGEST_PATTERN};
}

static bool holds(ByteRange range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

// Any other crash may be inside malloc, where nothing can be reported.
void host_writes_check_redzones(const void *instruction, uint64_t address)
{
    if (owner != getpid() || (instruction && !holds(reach, address)))
        return;
    call_lock();
    FOR_ALLOCATIONS (allocation) {
        if (!allocation->host || !allocation->host->redzone ||
            (instruction && !holds(reach_of(allocation), address)))
            continue;
        guard_lift(allocation);
        if (has_redzone(allocation))
            check_redzone(allocation, instruction);
    }
    call_unlock();
}

// Registered after CUDA has started, so it runs before CUDA's own handlers unmap the memory.
static void at_exit(void)
{
    host_writes_check_redzones(NULL, 0);
}

// --- Initialized bytes

// What a kernel computed from uninitialized values stays marked until the host synchronizes.
static void mark(Written *written, uint64_t start, uint64_t end)
{
    if (!written->has_computed) {
        written_mark(written, start, end - start);
        return;
    }
    for (uint64_t next = 0; start < end; start = next) {
        next = MIN(ROUND_UP(start + 1, 4), end);
        if (!(written->states[start / 4] & WORD_COMPUTED))
            written_mark(written, start, next - start);
    }
}

static void compare_with_pattern(Allocation *allocation)
{
    Written *written = &allocation->written;
    if (allocation->size < sizeof(uint32_t) && pattern_holds(allocation->data, allocation->size))
        return;
    for (uint64_t start = 0, end = 0; start < allocation->size; start = end) {
        end = written_next_gap(written, &start, allocation->size);
        ByteRange *gaps = pattern_find_gaps(allocation->data, (ByteRange){start, end});
        FOR_EACH (gap, gaps) {
            mark(written, start, gap->start);
            start = gap->end;
        }
        mark(written, start, end);
        allocation->host->searched += arrlenu(gaps) * COST_OF_GAP;
        arrfree(gaps);
    }
}

// The first touch of a page is a page fault, and counting those is cheaper than looking at pages.
// A system that does not count them says 0.
static void look_at_pages(Allocation *allocation)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    long faults = usage.ru_minflt + usage.ru_majflt;
    if (faults && faults == allocation->host->page_faults)
        return;
    allocation->host->page_faults = faults;

    uint64_t pages = ROUND_UP(allocation->size, PAGE_BYTES) / PAGE_BYTES;
    bool *touched = allocation->host->touched_pages;
    uint8_t *resident = must_allocate(pages);
    bool is_unknown = mincore(allocation->data, allocation->size, resident) != 0;
    for (uint64_t page = 0; page < pages; page++) {
        if (touched[page] || !(is_unknown || resident[page] & 1))
            continue;
        touched[page] = true;
        mark(&allocation->written, page * PAGE_BYTES,
             MIN((page + 1) * PAGE_BYTES, allocation->size));
    }
    free(resident);
}

static void stop_following(Allocation *allocation)
{
    if (allocation->host->is_partly_written)
        REMOVE_FROM(partly_written, allocation);
    allocation->host->is_partly_written = false;
}

void host_writes_notice(Allocation *allocation)
{
    HostState *state = allocation->host;
    Written *written = &allocation->written;
    not_finite_notice(allocation);
    if (!state || !state->is_partly_written)
        return;
    if (state->touched_pages) {
        look_at_pages(allocation);
    } else if (exempt(EXEMPT_UNSEEN_WRITES,
                      state->searched > SEARCH_BUDGET + SEARCHES * allocation->size) ||
               written->excuse) {
        mark(written, 0, allocation->size);
        stop_following(allocation);
    } else {
        state->searched += MAX(allocation->size - written->prefix, LEAST_SEARCH_COST);
        bool was_closed = open_pages(allocation);
        check_redzone(allocation, NULL);
        compare_with_pattern(allocation);
        if (was_closed)
            guard_update(allocation, (ByteRange){0, allocation->size});
    }
    written_advance(written);
    if (written->prefix == allocation->size)
        stop_following(allocation);
}

void host_writes_notice_all(void)
{
    not_finite_notice_all();
    for (ptrdiff_t i = arrlen(partly_written) - 1; i >= 0; i--)
        host_writes_notice(partly_written[i]);
}

void host_writes_assume_all(void)
{
    while (arrlen(partly_written) > 0) {
        Allocation *allocation = arrpop(partly_written);
        allocation->host->is_partly_written = false;
        mark(&allocation->written, 0, allocation->size);
    }
}

// --- An allocation's life

static void follow(Allocation *allocation)
{
    state_of(allocation)->is_partly_written = true;
    arrput(partly_written, allocation);
}

bool host_writes_begin(Allocation *allocation, uint64_t redzone)
{
    static uint64_t filled;
    if (!owner)
        atexit(at_exit);
    owner = getpid();
    ByteRange own = reach_of(allocation);
    reach = (ByteRange){MIN(reach.start ?: own.start, own.start), MAX(reach.end, own.end)};
    state_of(allocation)->redzone = redzone;
    pattern_fill(allocation->data + allocation->size, redzone);
    if (allocation->size > (filled < PATTERN_BUDGET ? LARGEST_PATTERN : MIB))
        return false;
    filled += allocation->size;
    pattern_fill(allocation->data, allocation->size);
    follow(allocation);
    return true;
}

void host_writes_follow_pages(Allocation *allocation)
{
    state_of(allocation)->touched_pages = NEW_ARRAY(bool, allocation->size / PAGE_BYTES + 1);
    follow(allocation);
}

void host_writes_end(Allocation *allocation)
{
    HostState *state = allocation->host;
    if (has_redzone(allocation))
        check_redzone(allocation, NULL);
    stop_following(allocation);
    not_finite_check_at_end(allocation);
    free(state->touched_pages);
}
