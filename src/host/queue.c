// The queues of unfinished work, and the thread that watches them for a deadlock.
#include "host/queue.h"

#include "cpu/cpu.h"
#include "finding/channel.h"
#include "host/device.h"
#include "host/footprint.h"
#include "host/threads.h"

#include <unistd.h>

enum {
    RETRY_MICROSECONDS = 1000,
    // Retries in a row, while the host waits for a stuck launch, that make it a deadlock:
    QUIET_RETRIES = 20,   // if every other thread of the process was blocked for good
    MOST_RETRIES = 10000, // whatever the other threads were doing
};

static uint64_t unfinished;
static uint64_t steps;      // rises when work finishes, or gets further
static StreamClock awaited; // all that the host has waited for or is waiting for
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;
static pthread_cond_t got_stuck = PTHREAD_COND_INITIALIZER;

// Whether the clock covers unfinished work in a stream other than `except`.
static bool covers_unfinished(const uint64_t *clock, const Stream *except)
{
    if (unfinished == 0)
        return false;
    FOR_EACH (stream, stream_list())
        if (*stream != except && (*stream)->first &&
            stream_clock_covers(clock, (*stream)->first->moment))
            return true;
    return false;
}

static bool try_to_run(Work *work)
{
    if (covers_unfinished(work->clock, work->stream))
        return false;
    channel_tally()->work_under_way++;
    bool done = work->type->run(work);
    channel_tally()->work_under_way--;
    work->started = true;
    return done;
}

static void discard(Work *work)
{
    arrfree(work->clock);
    free(work);
}

static void finish_first(Stream *stream)
{
    Work *work = stream->first;
    stream->first = work->next;
    if (work->next) // it may have learned more while it ran
        stream_clock_join(&work->next->clock, work->clock);
    discard(work);
    unfinished--;
    steps++;
    pthread_cond_broadcast(&progress);
}

// Work that has started and cannot go on, among what the clock covers.
static Work *find_stuck(const uint64_t *clock)
{
    FOR_EACH (stream, stream_list()) {
        Work *work = (*stream)->first;
        if (work && work->started && work->type->give_up &&
            (!clock || stream_clock_covers(clock, work->moment)))
            return work;
    }
    return NULL;
}

static void run_all(void)
{
    for (uint64_t before = steps - 1; unfinished > 0 && before != steps;) {
        before = steps;
        FOR_EACH (stream, stream_list())
            while ((*stream)->first && try_to_run((*stream)->first))
                finish_first(*stream);
    }
}

void queue_note_progress(void)
{
    steps++;
}

static void give_up(Work *work)
{
    work->type->give_up(work);
    finish_first(work->stream);
    run_all();
}

static void *watch(void *unused)
{
    call_lock();
    for (int retries = 0, quiet_retries = 0;;) {
        while (!find_stuck(NULL))
            call_sleep(&got_stuck, 0);
        uint64_t before = steps;
        bool host_waits = awaited && find_stuck(awaited);

        // The threads are looked at first, so that the retry sees all that they wrote.
        call_unlock();
        usleep(RETRY_MICROSECONDS);
        bool quiet = host_waits && threads_others_are_blocked();
        call_lock();
        run_all();

        bool in_vain = host_waits && steps == before;
        retries = in_vain ? retries + 1 : 0;
        quiet_retries = in_vain && quiet ? quiet_retries + 1 : 0;
        if (retries >= MOST_RETRIES || quiet_retries >= QUIET_RETRIES) {
            give_up(find_stuck(awaited));
            retries = quiet_retries = 0;
        }
    }
    return unused;
}

void queue_retry(void)
{
    static bool watching;
    run_all();
    if (unfinished == 0 || !find_stuck(NULL))
        return;
    if (!watching)
        threads_start(watch);
    watching = true;
    pthread_cond_signal(&got_stuck);
}

// Unfinished work has a time of its own, so that waiting for its neighbours is not waiting for it.
static void enqueue(Stream *stream, Work *work)
{
    stream->time_seen = true;
    work->moment = stream_advance(stream);
    stream->time_seen = true;
    stream_clock_raise(&work->clock, work->moment);

    *(stream->first ? &stream->last->next : &stream->first) = work;
    stream->last = work;
    unfinished++;
}

bool queue_submit(Stream *stream, Work *work, const WorkType *type)
{
    work->type = type;
    work->stream = stream;
    work->moment = stream_advance(stream);
    stream_clock_join(&work->clock, stream->clock);

    bool done = !stream->first && try_to_run(work);
    if (done)
        discard(work);
    else
        enqueue(stream, work);
    queue_retry();
    return done;
}

bool queue_is_idle(void)
{
    return unfinished == 0;
}

bool queue_is_clear(Stream *stream)
{
    if (unfinished == 0)
        return true;
    stream_advance(stream);
    return !stream->first && !covers_unfinished(stream->clock, stream);
}

Status queue_wait(const uint64_t *clock, WaitMode mode)
{
    queue_retry();
    if (covers_unfinished(clock, NULL)) {
        if (mode == WAIT_QUERY)
            return CUDA_ERROR_NOT_READY;
        stream_clock_join(&awaited, clock);
        while (covers_unfinished(clock, NULL))
            call_sleep(&progress, 0);
    }
    footprint_host_waited(clock, NULL);
    cpu_flush_output();
    return device_surface_fault();
}

Status queue_wait_for_stream(Stream *stream, WaitMode mode)
{
    StreamClock clock = NULL;
    stream_observe(stream, &clock);
    Status status = queue_wait(clock, mode);
    arrfree(clock);
    return status;
}

Status queue_wait_for_device(void)
{
    StreamClock clock = NULL;
    stream_observe_all(&clock);
    Status status = queue_wait(clock, WAIT_BLOCK);
    arrfree(clock);
    return status;
}

void queue_drain(void)
{
    run_all();
    for (Work *work = find_stuck(NULL); work; work = find_stuck(NULL))
        give_up(work);
    cpu_flush_output();
}
