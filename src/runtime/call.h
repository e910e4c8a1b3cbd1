// The CUDA call that a thread is making. Every part that sends a finding can name that call.
//
// One lock covers everything in src/runtime, and the engine with it. A call holds it from begin to
// end, except while it waits.
#pragma once

#include "model/allocation.h"
#include "runtime/status.h"

#include <pthread.h>

// A thread may take the lock again, as the fault handler does when a call touches guarded memory.
void call_lock(void);
void call_unlock(void);
bool call_is_locked(void); // by this thread
// Lets go of the lock until the condition is signalled, or for at most `milliseconds` if positive.
void call_sleep(pthread_cond_t *condition, int milliseconds);

typedef struct {
    const char *name; // as the user wrote it; lives for ever
    Api api;
    bool per_thread_stream; // the null stream means the per-thread default stream
    const void *caller;     // the return address
    const void *context;    // owns what the call creates
    const HostStack *stack; // see call_site()
    bool is_in_driver;      // in a real driver, whose accesses are not the program's
    bool refused;           // a finding says why it failed
} Call;

extern _Thread_local Call call_current;

// The name and stack of the current call. The stack is captured on first use.
HostCall call_site(void);

// Notes that the current call fails by the program's mistake. Returns NULL if that was reported
// before, or else a finding for the caller to complete and pass to call_send_refusal().
Finding *call_refusal(Cause cause, Status status);
void call_send_refusal(Finding *finding);

// The same, for a CAUSE_CALL_REFUSED that `detail` fully describes. Returns `status`.
Status call_refuse(Status status, const char *detail);
// Ends the run, because the CPU engine lacks this use of the current call: "with a resource view".
_Noreturn void call_unsupported(const char *how);

// The key under which a mistake at one host call is counted.
static inline uint64_t call_key(Cause cause, HostCall call)
{
    return hash_mix(hash_mix(0, cause), (uintptr_t)call.stack);
}
