// Stands in for the calls that set signal masks and handlers.
#include "runtime/host/signals.h"

#include "runtime/call.h"
#include "runtime/hazards/guard.h"
#include "runtime/process/objects.h"
#include "runtime/process/stand_in.h"
#include "runtime/process/threads.h"

#include <signal.h>
#include <stdatomic.h>

static _Atomic enum { MASKS_OPEN, MASKS_CHANGED, MASKS_BLOCK } masks;
static atomic_bool has_protected;

bool signals_admit_faults(void)
{
    has_protected = true;
    if (masks == MASKS_CHANGED)
        masks = threads_any_blocks(SIGSEGV) ? MASKS_BLOCK : MASKS_OPEN;
    return masks == MASKS_OPEN;
}

// The threads of this library and of the driver, which has the same name, leave such pages alone.
static bool is_programs(const void *caller)
{
    return !call_is_locked() && !call_current.name &&
           !starts_with(basename(object_holding(caller) ?: ""), "libcuda.so");
}

void signals_open_pages(void)
{
    if (!atomic_exchange(&has_protected, false))
        return;
    call_lock();
    guard_open_mixed_pages();
    call_unlock();
}

static void note_mask(int how, const sigset_t *mask, const void *caller)
{
    if (!mask || how == SIG_UNBLOCK || !sigismember(mask, SIGSEGV) || !is_programs(caller))
        return;
    masks = MASKS_CHANGED;
    signals_open_pages();
}

static void note_handler(int number, sighandler_t handler, const void *caller)
{
    if (number == SIGSEGV && handler != SIG_DFL && is_programs(caller))
        signals_open_pages();
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved

STAND_IN int pthread_sigmask(int how, const sigset_t *mask, sigset_t *before)
{
    note_mask(how, mask, __builtin_return_address(0));
    return NEXT(pthread_sigmask)(how, mask, before);
}

STAND_IN int sigprocmask(int how, const sigset_t *mask, sigset_t *before)
{
    note_mask(how, mask, __builtin_return_address(0));
    return NEXT(sigprocmask)(how, mask, before);
}

STAND_IN int sigaction(int number, const struct sigaction *action, struct sigaction *before)
{
    note_handler(number, action ? action->sa_handler : SIG_DFL, __builtin_return_address(0));
    return NEXT(sigaction)(number, action, before);
}

STAND_IN sighandler_t signal(int number, sighandler_t handler)
{
    note_handler(number, handler, __builtin_return_address(0));
    return NEXT(signal)(number, handler);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
