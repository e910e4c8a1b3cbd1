// The handler of SIGSEGV. It runs at a load or store by the program, never inside the allocator, so
// it may take the lock and allocate.
#include "runtime/hazards/fault.h"

#include "finding/channel.h"
#include "runtime/hazards/footprint.h"
#include "runtime/hazards/guard.h"
#include "runtime/host/watchpoint.h"
#include "runtime/host/writes.h"
#include "runtime/streams/queue.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

enum {
    MOST_STRAY_PAGES = 1 << 12, // after which a runaway loop is left to crash
    PAGE_FAULT_WRITE = 2,       // bits of the processor's error code
    PAGE_FAULT_FETCH = 16,
};

typedef struct {
    uint64_t address;
    TouchKind kind;
    const void *instruction;
} Fault;

static struct sigaction program_action;
static _Thread_local bool is_resolving;

static void report(Cause cause, const Allocation *allocation, Fault fault)
{
    // Keyed by the allocation: a loop over it is one mistake, whatever code it runs through.
    uint64_t key = hash_mix(call_key(cause, allocation->made_by), (uintptr_t)allocation->name);
    if (!channel_is_new(key, 1))
        return;
    Finding *finding = finding_new(cause);
    finding->facts.access.address = fault.address;
    finding_add_host(finding, fault.kind == TOUCH_WRITE ? ROLE_WRITE : ROLE_READ,
                     host_stack_at_fault(fault.instruction), NULL);
    allocation_describe(allocation, (int64_t)(fault.address - allocation->address), finding);
    channel_send(key, finding);
}

static bool open_pages(uint64_t address, uint64_t size)
{
    return mprotect((void *)address, size, PROT_READ | PROT_WRITE) == 0;
}

// The host gets a copy of the bytes, so that it continues with the values that it expected. What it
// writes there is lost. A real device's memory stays inaccessible, and the program crashes.
static bool open_device_memory(Allocation *allocation, Fault fault)
{
    report(CAUSE_DEVICE_POINTER_ON_HOST, allocation, fault);
    if (!allocation_range_holds(allocation->address) ||
        !open_pages(allocation->address, allocation->size))
        return false;
    memcpy((void *)allocation->address, allocation->data, allocation->size);
    state_of(allocation)->opened = true;
    allocation->written.excuse = EXEMPT_STRAY_STORE;
    return true;
}

static void pass_last_page(Allocation *allocation, Fault fault, ucontext_t *context)
{
    uint64_t offset = fault.address - allocation->address;
    if (watchpoint_is_overrun(allocation, offset, fault.kind, fault.instruction)) {
        report(CAUSE_HOST_ACCESS_OUTSIDE, allocation, fault);
        allocation->host->redzone = 0;
        watchpoint_clear(allocation);
    }
    guard_let_through(allocation, offset, context);
}

static bool is_in_last_page(const Allocation *allocation, uint64_t address)
{
    return allocation && !allocation->freed && allocation->host && allocation->host->protections &&
           allocation->kind != MEMORY_REGISTERED &&
           address - allocation->address < ROUND_UP(allocation->size, PAGE_BYTES);
}

static bool open_stray_page(const Allocation *nearest, Fault fault)
{
    static int stray_pages;
    if (!nearest)
        return false;
    bool was_inside = fault.address - nearest->address < nearest->size;
    Cause cause = was_inside ? CAUSE_HOST_ACCESS_AFTER_FREE : CAUSE_HOST_ACCESS_OUTSIDE;
    report(nearest->host_visible ? cause : CAUSE_DEVICE_POINTER_ON_HOST, nearest, fault);
    return allocation_range_holds(fault.address) && ++stray_pages <= MOST_STRAY_PAGES &&
           open_pages(fault.address / PAGE_BYTES * PAGE_BYTES, PAGE_BYTES);
}

// The store before this one may have set a kernel's flag too early. That shows only if the kernel
// goes on first.
static void let_pollers_go_first(Fault fault)
{
    static const void *last_store;
    if (fault.kind != TOUCH_WRITE || fault.instruction == last_store || call_current.name)
        return;
    last_store = fault.instruction;
    queue_pause_for_retry();
}

// True if the faulting access can be retried.
static bool resolve(Fault fault, ucontext_t *context)
{
    Allocation *allocation = allocation_at(fault.address);
    if (call_current.is_in_driver) {
        bool is_guarded = allocation && allocation->host && allocation->host->protections;
        if (is_guarded)
            guard_lift(allocation);
        return is_guarded;
    }
    if (!allocation || allocation->freed) {
        Allocation *nearest = allocation_nearest(fault.address);
        if (!is_in_last_page(nearest, fault.address))
            return open_stray_page(nearest, fault);
        pass_last_page(nearest, fault, context);
        return true;
    }

    uint64_t offset = fault.address - state_host_address(allocation);
    if (!allocation->host_visible || offset >= allocation->size)
        return open_device_memory(allocation, fault);
    if (!state_of(allocation)->protections)
        return false;
    if (footprint_check_host(allocation, offset, fault.kind, fault.instruction)) {
        guard_lift(allocation);
        return true;
    }
    watchpoint_check_access(allocation, offset, fault.kind, fault.instruction);
    guard_let_through(allocation, offset, context);
    return true;
}

static void pass_to_program(int number, siginfo_t *info, void *context)
{
    // The program's handler may chain back to this handler. A new signal has si_errno cleared, so
    // that field can mark a signal that has been here before.
    bool came_back = info->si_errno == ELOOP;
    struct sigaction action = program_action;
    if (came_back || action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
        signal(number, SIG_DFL);
        if (info->si_code <= 0) // sent by a process, so returning would not raise it again
            raise(number);
        return;
    }
    if (action.sa_flags & SA_RESETHAND)
        program_action.sa_handler = SIG_DFL;
    info->si_errno = ELOOP;
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, context);
    else
        action.sa_handler(number);
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    Fault fault = {.address = (uintptr_t)info->si_addr,
                   .kind = registers[REG_ERR] & PAGE_FAULT_WRITE ? TOUCH_WRITE : TOUCH_READ,
                   .instruction = (void *)registers[REG_RIP]};
    bool resolved = false;
    int saved_errno = errno;
    if (info->si_code > 0 && !(registers[REG_ERR] & PAGE_FAULT_FETCH) &&
        (allocation_range_holds(fault.address) || allocation_at(fault.address) ||
         allocation_nearest(fault.address))) {
        call_lock();
        let_pollers_go_first(fault);
        is_resolving = true;
        resolved = resolve(fault, context);
        is_resolving = false;
        call_unlock();
    }
    if (!resolved && info->si_code > 0 && fault.kind == TOUCH_WRITE)
        host_writes_check_redzones(fault.instruction, fault.address);
    errno = saved_errno;
    if (!resolved)
        pass_to_program(number, info, context);
}

bool fault_is_being_resolved(void)
{
    return is_resolving;
}

void fault_watch(void)
{
    struct sigaction ours = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK}, before;
    if (sigaction(SIGSEGV, &ours, &before) == 0 && before.sa_sigaction != on_fault)
        program_action = before;
}
