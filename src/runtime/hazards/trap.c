// Uses the processor's trap flag, and Linux's syscall user dispatch. The program's own handlers for
// SIGTRAP and SIGSYS are replaced only while such a signal is expected.
#include "runtime/hazards/trap.h"

#include "cpu/cpu.h"
#include "runtime/call.h"
#include "runtime/hazards/fault.h"
#include "runtime/host/system_calls.h"
#include "runtime/state.h"
#include "runtime/streams/queue.h"

#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    TRAP_FLAG = 0x100,
    SYSCALL_BYTES = 2,
    RESTORER_BYTES = 16, // of the C library's code that returns from a handler
};

enum { MOST_HARMLESS_CALLS = 1 << 16 };

typedef struct {
    int number;
    void (*callback)(void); // NULL while it is not set
    struct sigaction program_action;
} Trap;

static Trap instruction = {.number = SIGTRAP}, system_call = {.number = SIGSYS};
static _Atomic char filter = SYSCALL_DISPATCH_FILTER_ALLOW; // the system reads it at every call
static _Thread_local bool is_filtered; // the program's thread, as opposed to the queue's

static void set(Trap *trap, void (*handler)(int, siginfo_t *, void *), void (*callback)(void))
{
    // The program's handler for another signal may interrupt a trapped call, and jump out of it.
    struct sigaction ours = {.sa_sigaction = handler,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    if (!trap->callback)
        sigaction(trap->number, &ours, &trap->program_action);
    trap->callback = callback;
}

static void clear(Trap *trap)
{
    if (trap->callback)
        sigaction(trap->number, &trap->program_action, NULL);
    trap->callback = NULL;
}

// The trap stays set while other threads, which `waiting` counts, have yet to reach it.
static void fire(Trap *trap, uint32_t *waiting)
{
    int saved_errno = errno;
    call_lock();
    if (trap->callback)
        trap->callback();
    if (!waiting || --*waiting == 0)
        clear(trap);
    call_unlock();
    errno = saved_errno;
}

// --- Instructions

static uint32_t stepping; // threads

static void on_instruction(UNUSED int number, UNUSED siginfo_t *info, void *context)
{
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
    fire(&instruction, &stepping);
}

bool trap_can_step(const ucontext_t *context)
{
    return !sigismember(&context->uc_sigmask, SIGTRAP);
}

void trap_after_instruction(ucontext_t *context, void (*after)(void))
{
    greg_t *flags = &context->uc_mcontext.gregs[REG_EFL];
    set(&instruction, on_instruction, after);
    stepping += !(*flags & TRAP_FLAG);
    *flags |= TRAP_FLAG;
}

// --- System calls

static bool is_harmless(int call, const long arguments[SYSCALL_ARGUMENTS])
{
    static uint32_t made;
    bool is_listed = system_call_is_simple(call) || (call == SYS_ioctl && arguments[1] == TCGETS);
    for (int i = 0; i < SYSCALL_ARGUMENTS; i++)
        is_listed &= !allocation_at((uint64_t)arguments[i]);
    // Registered memory may begin within the buffer.
    if (call == SYS_write || call == SYS_read || call == SYS_pwrite64 || call == SYS_pread64)
        is_listed &= arguments[2] <= PAGE_BYTES && !allocation_at(arguments[1] + arguments[2] - 1);
    return is_listed && made++ < MOST_HARMLESS_CALLS;
}

// The system call has not run. Stepping back repeats the instruction once the trap is cleared.
static void on_system_call(UNUSED int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const long a[SYSCALL_ARGUMENTS] = {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                                       registers[REG_R10], registers[REG_R8],  registers[REG_R9]};
    if (is_harmless(info->si_syscall, a)) {
        trap_pause();
        registers[REG_RAX] = system_call_make(info->si_syscall, a);
        trap_resume();
        return;
    }
    registers[REG_RIP] -= SYSCALL_BYTES;
    registers[REG_RAX] = info->si_syscall;
    fire(&system_call, NULL);
}

// A directory's link count is its number of subdirectories, here threads, plus two.
static bool is_only_thread(void)
{
    struct stat tasks;
    return stat("/proc/self/task", &tasks) == 0 &&
           tasks.st_nlink == 2 + 1 + cpu_helper_threads() + queue_own_threads();
}

static bool blocks_traps(const sigset_t *mask)
{
    return sigismember(mask, SIGSYS) || sigismember(mask, SIGTRAP) || sigismember(mask, SIGSEGV);
}

// A trap ends the process if its signal is blocked, as it may be while a handler runs.
static bool takes_signals(void)
{
    struct sigaction action;
    for (int number = 1; number < NSIG; number++)
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL &&
            action.sa_handler != SIG_IGN && blocks_traps(&action.sa_mask))
            return false;
    sigset_t blocked;
    if (pthread_sigmask(SIG_BLOCK, NULL, &blocked) != 0)
        return false;
    if (fault_is_being_resolved())
        sigdelset(&blocked, SIGSEGV);
    return !blocks_traps(&blocked);
}

bool trap_system_calls(void (*before)(void))
{
    if (system_call.callback)
        return true;
    if (gettid() != getpid() || !is_only_thread() || !takes_signals())
        return false;
    set(&system_call, on_system_call, before);
    is_filtered = true;

    // Returning from a handler is a system call too, and must go through.
    struct sigaction ours;
    if (sigaction(SIGSYS, NULL, &ours) != 0 ||
        prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, ours.sa_restorer,
              (unsigned long)RESTORER_BYTES, &filter) != 0)
        clear(&system_call);
    return system_call.callback != NULL;
}

// Any other thread leaves the trap set, since the program's thread may be in a trapped call.
void trap_release_system_calls(void)
{
    if (is_filtered)
        clear(&system_call);
}

void trap_pause(void)
{
    if (is_filtered && filter != SYSCALL_DISPATCH_FILTER_ALLOW)
        filter = SYSCALL_DISPATCH_FILTER_ALLOW;
}

void trap_resume(void)
{
    if (is_filtered && system_call.callback)
        filter = SYSCALL_DISPATCH_FILTER_BLOCK;
}
