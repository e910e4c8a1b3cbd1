// Sends a refusal, and ends the process or lets it go on.
#include "finding/refusal.h"

#include "finding/watch.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

_Thread_local jmp_buf *refusal_escape;
atomic_uint refusals_survived;

static void refuse(Finding *finding, bool can_go_on, const char *format, va_list arguments)
{
    // Several threads may reach the same instruction; only the first one reports it.
    static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&first);

    char message[1024];
    vsnprintf(message, sizeof message, format, arguments);
    finding = finding ?: finding_new_refusal(WAY_OUT_STATED, NULL);
    finding->detail = finding_text(finding, message);
    channel_tally();
    bool is_repeat = can_go_on && watch_is_muted(), goes_on = can_go_on && watch_mute_round();
    finding->is_survived = goes_on;
    if (is_repeat)
        free(finding);
    else
        channel_send_uncounted(finding);
    if (!goes_on) {
        fflush(stdout);
        _exit(STATUS_NOT_CHECKED);
    }
    refusals_survived++;
    pthread_mutex_unlock(&first);
}

void refusal_send(Finding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    refuse(finding, true, format, arguments);
    va_end(arguments);
}

void channel_refuse(Finding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    refuse(finding, refusal_escape, format, arguments);
    va_end(arguments);
    longjmp(*refusal_escape, 1);
}

bool refusal_attempt(void (*run)(void *), void *argument)
{
    jmp_buf escape, *outer = refusal_escape;
    if (setjmp(escape)) {
        refusal_escape = outer;
        return false;
    }
    refusal_escape = &escape;
    run(argument);
    refusal_escape = outer;
    return true;
}
