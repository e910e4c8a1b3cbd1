// Each page's protection is remembered, so that work which repeats itself costs no system call.
#include "runtime/hazards/guard.h"

#include "runtime/hazards/fault.h"
#include "runtime/hazards/footprint.h"
#include "runtime/hazards/host_flag.h"
#include "runtime/hazards/trap.h"
#include "runtime/host/not_finite.h"
#include "runtime/host/signals.h"
#include "runtime/host/watchpoint.h"
#include "runtime/process/tools.h"
#include "runtime/streams/delay.h"

#include <sys/mman.h>

typedef enum { PAGE_OPEN, PAGE_READ_ONLY, PAGE_CLOSED } Protection;

// Each run of equally protected pages is a separate mapping, and Linux limits their number.
enum { MOST_RUNS = 256 };

static const int permissions[] = {
    [PAGE_OPEN] = PROT_READ | PROT_WRITE, [PAGE_READ_ONLY] = PROT_READ, [PAGE_CLOSED] = PROT_NONE};

static Allocation **guarded_singly, **suspended;

// Protecting a mixed page costs a few system calls, so a process has a budget for that.
enum { MIXED_BUDGET = 1 << 16 };
static int32_t mixed_budget_left = MIXED_BUDGET;
static Allocation **mixed; // allocations that may have a mixed page protected
static bool is_opening_mixed;

typedef struct {
    Allocation *allocation;
    uint64_t offset;
} Opening;

static Opening *openings; // for the instruction that is being let through

// Registered memory may begin inside a page.
static uint64_t lead_of(const Allocation *allocation)
{
    return state_host_address(allocation) % PAGE_BYTES;
}

static uint64_t page_count(const Allocation *allocation)
{
    return ROUND_UP(lead_of(allocation) + allocation->size, PAGE_BYTES) / PAGE_BYTES;
}

static Protection protection_by(typeof(footprint_forbids) forbids, const Allocation *allocation,
                                ByteRange range)
{
    if (forbids(allocation, range, TOUCH_READ))
        return PAGE_CLOSED;
    return forbids(allocation, range, TOUCH_WRITE) ? PAGE_READ_ONLY : PAGE_OPEN;
}

static bool admit(Allocation *allocation, bool needs_trap)
{
    if (!trap_system_calls(guard_open_mixed_pages) && (needs_trap || !signals_admit_faults()))
        return false;
    fault_watch(); // the program's own handler must not see these faults
    if (arrlen(mixed) == 0 || arrlast(mixed) != allocation) {
        REMOVE_FROM(mixed, allocation);
        arrput(mixed, allocation);
    }
    return true;
}

static bool admit_mixed_page(Allocation *allocation)
{
    return mixed_budget_left > 0 && mixed_budget_left-- && admit(allocation, true);
}

// Within one update, the first watched page answers for the rest.
static enum { ADMISSION_OPEN, ADMISSION_GIVEN, ADMISSION_REFUSED } watch_admission;

static bool admit_watched_page(Allocation *allocation, ByteRange range)
{
    Watch watch =
        watch_admission == ADMISSION_REFUSED ? WATCH_NO : watchpoint_wanted(allocation, range);
    if (watch && watch_admission == ADMISSION_OPEN)
        watch_admission =
            admit(allocation, watch == WATCH_IF_TRAPPED) ? ADMISSION_GIVEN : ADMISSION_REFUSED;
    return watch && watch_admission == ADMISSION_GIVEN;
}

static Protection needed(Allocation *allocation, uint64_t page)
{
    int64_t start = (int64_t)(page * PAGE_BYTES - lead_of(allocation)), end = start + PAGE_BYTES;
    bool is_partial = start < 0 || (uint64_t)end > allocation->size;
    if (is_partial && allocation->kind == MEMORY_REGISTERED)
        return PAGE_OPEN; // the rest holds other data of the program
    ByteRange range = {start, MIN((uint64_t)end, allocation->size)};
    Protection whole = protection_by(footprint_forbids, allocation, range);
    if (tools_mind_signals())
        return footprint_has_host_flag(allocation, range) ? PAGE_OPEN : whole;
    if (is_opening_mixed || whole == PAGE_CLOSED)
        return whole;
    if (admit_watched_page(allocation, range))
        return PAGE_CLOSED;
    Protection part = delay_watches_host()
                          ? PAGE_CLOSED
                          : protection_by(footprint_forbids_any, allocation, range);
    return part != whole && admit_mixed_page(allocation) ? part : whole;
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

// If so, device work reaches the allocation through the same pages that are protected.
static bool has_one_mapping(const Allocation *allocation)
{
    return allocation_range_holds(allocation->address) ? allocation->kind == MEMORY_REGISTERED
                                                       : allocation->kind == MEMORY_MANAGED;
}

static void track(Allocation *allocation)
{
    REMOVE_FROM(guarded_singly, allocation);
    if (allocation->host->guarded_pages == 0)
        REMOVE_FROM(mixed, allocation);
    else if (has_one_mapping(allocation))
        arrput(guarded_singly, allocation);
    if (arrlen(mixed) == 0)
        trap_release_system_calls();
}

void guard_lift(Allocation *allocation)
{
    HostState *state = state_of(allocation);
    if (state->guarded_pages > 0) {
        uint64_t first = 0, end = page_count(allocation);
        while (state->protections[first] == PAGE_OPEN)
            first++;
        while (state->protections[end - 1] == PAGE_OPEN)
            end--;
        protect(allocation, first, end, PAGE_OPEN);
    }
    track(allocation);
}

void guard_update(Allocation *allocation, ByteRange range)
{
    HostState *state = state_of(allocation);
    if (!allocation->host_visible || allocation->is_unguardable)
        return;
    if (!state->protections)
        state->protections = must_allocate(page_count(allocation));

    uint64_t page = (lead_of(allocation) + range.start) / PAGE_BYTES;
    uint64_t end = ROUND_UP(lead_of(allocation) + range.end, PAGE_BYTES) / PAGE_BYTES;
    watch_admission = ADMISSION_OPEN;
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
    track(allocation);
}

void guard_open_mixed_pages(void)
{
    is_opening_mixed = true;
    while (arrlen(mixed) > 0) {
        Allocation *allocation = arrpop(mixed);
        not_finite_note_unwatched(allocation);
        guard_update(allocation, (ByteRange){0, allocation->size});
    }
    is_opening_mixed = false;
}

void guard_open_for_call(Allocation *allocation, ByteRange range)
{
    is_opening_mixed = true;
    guard_update(allocation, range);
    is_opening_mixed = false;
}

static void close_openings(void)
{
    host_flag_restore_value();
    while (arrlen(openings) > 0) {
        Opening opening = arrpop(openings);
        if (!opening.allocation->freed)
            guard_update(opening.allocation, (ByteRange){opening.offset, opening.offset + 1});
    }
}

bool guard_sees_reads(const Allocation *allocation, uint64_t offset)
{
    FOR_EACH (opening, openings)
        if (opening->allocation == allocation &&
            opening->offset / PAGE_BYTES == offset / PAGE_BYTES)
            return true;
    const uint8_t *protections = allocation->host ? allocation->host->protections : NULL;
    return protections && protections[(lead_of(allocation) + offset) / PAGE_BYTES] == PAGE_CLOSED;
}

bool guard_has_spare_budget(void)
{
    return mixed_budget_left > MIXED_BUDGET / 2;
}

bool guard_open_for_instruction(Allocation *allocation, uint64_t offset)
{
    uint64_t page = (lead_of(allocation) + offset) / PAGE_BYTES;
    if (!protect(allocation, page, page + 1, PAGE_OPEN))
        return false;
    arrput(openings, ((Opening){allocation, offset}));
    return true;
}

void guard_let_through(Allocation *allocation, uint64_t offset, ucontext_t *context)
{
    bool is_open =
        allocation->host->protections[(lead_of(allocation) + offset) / PAGE_BYTES] == PAGE_OPEN;
    if (!is_open && (arrlen(mixed) == 0 || !trap_can_step(context) ||
                     !guard_open_for_instruction(allocation, offset)))
        guard_lift(allocation);
    if (arrlen(openings) > 0)
        trap_after_instruction(context, close_openings);
}

bool guard_stops_device(void)
{
    return arrlen(guarded_singly) > 0;
}

static int suspensions; // by host threads, whose work may overlap on a GPU

void guard_suspend(void)
{
    suspensions++;
    while (arrlen(guarded_singly) > 0) {
        Allocation *allocation = arrpop(guarded_singly);
        arrput(suspended, allocation);
        guard_lift(allocation);
    }
}

void guard_resume(void)
{
    suspensions--;
    while (suspensions == 0 && arrlen(suspended) > 0) {
        Allocation *allocation = arrpop(suspended);
        if (!allocation->freed)
            guard_update(allocation, (ByteRange){0, allocation->size});
    }
}
