// The lock, the current call, and the findings for calls that are refused.
#include "runtime/call.h"

#include "finding/channel.h"
#include "runtime/hazards/trap.h"

#include <time.h>

enum { MILLISECOND = 1000 * 1000, SECOND = 1000 * MILLISECOND };

_Thread_local Call call_current;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int lock_depth;

void call_lock(void)
{
    if (lock_depth++ > 0)
        return;
    trap_pause();
    pthread_mutex_lock(&lock);
}

void call_unlock(void)
{
    if (--lock_depth > 0)
        return;
    pthread_mutex_unlock(&lock);
    trap_resume();
}

bool call_is_locked(void)
{
    return lock_depth > 0;
}

void call_sleep(pthread_cond_t *condition, int milliseconds)
{
    if (milliseconds <= 0) {
        // NOLINTNEXTLINE(bugprone-spuriously-wake-up-functions,cert-con*): the callers loop.
        pthread_cond_wait(condition, &lock);
        return;
    }
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    long nanoseconds = until.tv_nsec + (long)milliseconds * MILLISECOND;
    until = (struct timespec){until.tv_sec + nanoseconds / SECOND, nanoseconds % SECOND};
    pthread_cond_clockwait(condition, &lock, CLOCK_MONOTONIC, &until);
}

HostCall call_site(void)
{
    if (!call_current.stack)
        call_current.stack = host_stack_capture();
    return (HostCall){call_current.stack, call_current.name};
}

Finding *call_refusal(Cause cause, Status status)
{
    call_current.refused = true;
    if (!channel_is_new(call_key(cause, call_site()), 1))
        return NULL;
    Finding *finding = finding_new(cause);
    if (cause_kind(cause) == KIND_API_ERROR)
        finding->facts.refused.error = finding_text(finding, status_name(call_current.api, status));
    return finding;
}

void call_send_refusal(Finding *finding)
{
    HostCall call = call_site();
    // A refused launch has its place already. Otherwise the call goes first among the places.
    if (!finding->launch.kernel.function) {
        Place place = *finding_add_host(finding, ROLE_CALL, call.stack, call.name);
        memmove(finding->places + 1, finding->places, (finding->place_count - 1) * sizeof place);
        finding->places[0] = place;
    }
    channel_send(call_key(finding->cause, call), finding);
}

Status call_refuse(Status status, const char *detail)
{
    Finding *finding = call_refusal(CAUSE_CALL_REFUSED, status);
    if (finding) {
        finding->detail = finding_text(finding, detail);
        call_send_refusal(finding);
    }
    return status;
}

void call_unsupported(const char *how)
{
    channel_refuse(finding_new_refusal(WAY_OUT_GPU, NULL),
                   "the program calls %s %s, which warpcheck does not support on the CPU",
                   call_current.name, how);
}
