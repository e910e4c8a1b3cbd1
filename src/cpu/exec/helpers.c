// A pool of threads. A child process starts with none, since fork copies only its caller.
#include "cpu/exec/helpers.h"

#include "base/thread.h"
#include "cpu/cpu.h"
#include "finding/channel.h"

#include <fenv.h>
#include <pthread.h>

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t has_work, is_idle;
    uint32_t threads, unclaimed, busy;
    void (*work)(void *argument, uint32_t number);
    void *argument;
} Helpers;

#define NO_HELPERS                                                               \
    {                                                                            \
        .lock = PTHREAD_MUTEX_INITIALIZER, .has_work = PTHREAD_COND_INITIALIZER, \
        .is_idle = PTHREAD_COND_INITIALIZER                                      \
    }

static Helpers helpers = NO_HELPERS;

static void forget_helpers(void)
{
    helpers = (Helpers)NO_HELPERS;
}

uint32_t helpers_available(void)
{
    static uint32_t available;
    if (!available) {
        cpu_set_t processors;
        int count =
            sched_getaffinity(0, sizeof processors, &processors) ? 1 : CPU_COUNT(&processors);
        available = channel_tally()->settings.jobs ?: (uint32_t)count;
        pthread_atfork(NULL, NULL, forget_helpers);
    }
    return available;
}

uint32_t cpu_helper_threads(void)
{
    return helpers.threads;
}

static void *serve(void *unused)
{
    fesetenv(FE_DFL_ENV);
    pthread_mutex_lock(&helpers.lock);
    for (;;) {
        while (!helpers.unclaimed)
            pthread_cond_wait(&helpers.has_work, &helpers.lock);
        uint32_t number = helpers.unclaimed--;
        helpers.busy++;
        pthread_mutex_unlock(&helpers.lock);
        helpers.work(helpers.argument, number);
        pthread_mutex_lock(&helpers.lock);
        if (--helpers.busy == 0)
            pthread_cond_signal(&helpers.is_idle);
    }
    return unused;
}

uint32_t helpers_reserve(uint32_t count)
{
    pthread_mutex_lock(&helpers.lock);
    while (helpers.threads < count && thread_start(serve) == 0)
        helpers.threads++;
    count = MIN(count, helpers.threads);
    pthread_mutex_unlock(&helpers.lock);
    return count;
}

void helpers_start(uint32_t count, void (*work)(void *argument, uint32_t number), void *argument)
{
    pthread_mutex_lock(&helpers.lock);
    helpers.work = work;
    helpers.argument = argument;
    helpers.unclaimed = count;
    pthread_cond_broadcast(&helpers.has_work);
    pthread_mutex_unlock(&helpers.lock);
}

void helpers_finish(void)
{
    pthread_mutex_lock(&helpers.lock);
    helpers.unclaimed = 0;
    while (helpers.busy)
        pthread_cond_wait(&helpers.is_idle, &helpers.lock);
    pthread_mutex_unlock(&helpers.lock);
}
