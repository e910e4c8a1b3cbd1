// What the library does as a process starts, loads a library and ends. It is preloaded into every
// process that the command starts, and changes nothing in a process that does not use CUDA.
#include "cuda/context.h"
#include "cuda/libraries/binding.h"
#include "cuda/runtime/redirect.h"
#include "finding/channel.h"
#include "runtime/hazards/leftovers.h"
#include "runtime/hazards/unread.h"
#include "runtime/host/not_finite.h"
#include "runtime/memory.h"

// The start-up code of every program and library calls this, if it exists, before its constructors.
// That is the moment to redirect a static CUDA runtime, also in a library opened with dlopen.
__attribute__((visibility("default"))) void __gmon_start__(void);

void __gmon_start__(void)
{
    redirect_new_objects();
    binding_bind_new_libraries();
}

static void at_end(UNUSED int status, UNUSED void *unused)
{
    if (!context_process_has_driver())
        return;
    call_lock();
    queue_drain();
    FOR_ALLOCATIONS (allocation) {
        leftovers_check_at_end(allocation);
        not_finite_check_at_end(allocation);
    }
    unread_check_all();
    memory_report_leaks();
    // The lock is kept, so that no other thread starts a launch which the exit would cut short.
    if (channel_is_muted())
        call_unlock();
}

// Unlike atexit, on_exit is not tied to this library's destructors, so it runs after all others'.
__attribute__((constructor)) static void at_start(void)
{
    // Tests use this library as the driver behind the interposer, and only the interposer reports.
    if (getenv(CHANNEL_VARIABLE) && getenv("WARPCHECK_DRIVER"))
        channel_mute();
    redirect_new_objects(); // for a program that has a __gmon_start__ of its own
    on_exit(at_end, NULL);
}
