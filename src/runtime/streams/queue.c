// The queues of unfinished work, and the thread that watches them for a deadlock.
#include "runtime/streams/queue.h"

#include "cpu/cpu.h"
#include "finding/refusal.h"
#include "runtime/hazards/footprint.h"
#include "runtime/hazards/host_flag.h"
#include "runtime/process/threads.h"
#include "runtime/streams/callback.h"
#include "runtime/streams/delay.h"
#include "runtime/streams/query.h"

#include <unistd.h>

enum {
    RETRY_MICROSECONDS = 1000,
    // Retries in a row, while the host waits for a stuck launch, that make it a deadlock:
    QUIET_RETRIES = 20,   // if every other thread was blocked with no timeout
    MOST_RETRIES = 10000, // whatever the other threads were doing
    // Retries in a row with no new work, after which the host may be waiting for held work.
    HELD_RETRIES = 30,
    MOST_HELD_RETRIES = 300, // for one host function, however busy the host is
    // Most host functions return at once. Waiting this long for them makes runs repeatable.
    HEAD_START_MILLISECONDS = 20,
    MOST_PAUSES = 64, // of the host, each for a retry
};

static uint64_t issued, unfinished, held;
static bool is_watching, is_in_background, delays_are_over;
static uint64_t steps; // rises when work finishes, or gets further
static uint64_t background_rounds;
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
    if (work->is_held || covers_unfinished(work->clock, work->stream))
        return false;
    work->runs_beside_host |= is_in_background || work->started;
    ON_DEVICE(work->stream->device);
    channel_tally()->work_under_way++;
    jmp_buf *escape = refusal_escape;
    refusal_escape = NULL; // work cannot be left half done
    bool done = work->type->run(work);
    refusal_escape = escape;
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
    if (work->next) // the work may have acquired flags while it ran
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

// --- Held work

#define FOR_UNFINISHED(work)          \
    FOR_EACH (stream_, stream_list()) \
        for (Work *work = (*stream_)->first; work; work = work->next)

// Finds held work that `clock` covers, or any if it is NULL. Under --schedule the choice is random.
static Work *find_held(const uint64_t *clock, bool is_any_kind, bool touches_memory)
{
    Work *found = NULL;
    uint64_t count = 0;
    FOR_UNFINISHED (work)
        if (work->is_held && (!clock || stream_clock_covers(clock, work->moment)) &&
            (is_any_kind || work->type->touches_memory == touches_memory) &&
            (!count++ || (channel_tally()->settings.is_shuffled && !delay_draw(count))))
            found = work;
    return found;
}

static void release(Work *work)
{
    work->is_held = false;
    held--;
    run_all();
    if (!held || !queue_has_device_work())
        delay_end();
}

static void release_all(const uint64_t *clock)
{
    for (Work *work = NULL; held && (work = find_held(clock, true, false));)
        release(work);
}

static bool covers_host_function(const uint64_t *clock)
{
    FOR_UNFINISHED (work)
        if (!work->type->touches_memory && work->started &&
            (!clock || stream_clock_covers(clock, work->moment)))
            return true;
    return false;
}

bool queue_finish_host_functions(Stream *stream, unsigned milliseconds)
{
    if (!unfinished)
        return true;
    StreamClock clock = NULL;
    if (stream) {
        stream_advance(stream);
        stream_clock_join(&clock, stream->clock);
    }
    bool has_released = false;
    for (Work *work = NULL; held && (work = find_held(clock, false, false)); has_released = true)
        release(work);
    for (unsigned left = has_released ? milliseconds : 0; left && covers_host_function(clock);
         left--)
        call_sleep(&progress, 1);
    bool have_returned = !covers_host_function(clock);
    arrfree(clock);
    return have_returned;
}

// A host function may race with the awaited work, which shows only while its pages are protected.
static void release_host_functions_beside(const uint64_t *clock)
{
    for (ptrdiff_t i = 0; held && i < arrlen(stream_list()); i++) {
        Work *work = stream_list()[i]->first;
        if (work && work->is_held && !work->type->touches_memory &&
            footprint_shows_host(clock, work->clock))
            queue_finish_host_functions(work->stream, HEAD_START_MILLISECONDS);
    }
}

void queue_run_delayed(uint64_t count)
{
    for (Work *work = NULL; held && count-- && (work = find_held(NULL, false, true));)
        release(work);
}

// Work behind a launch that waits may be ordered by that launch's flag.
uint64_t queue_time_before_delayed(uint32_t slot)
{
    uint64_t time = UINT64_MAX;
    if (!delay_watches_host() || find_stuck(NULL))
        return time;
    FOR_UNFINISHED (work)
        if (work->type->touches_memory)
            time = MIN(time, stream_clock_time(work->clock, slot));
    return time;
}

void queue_end_delays(unsigned milliseconds)
{
    delays_are_over = true;
    for (; milliseconds && find_held(NULL, false, true); milliseconds--)
        call_sleep(&progress, 1);
}

// The host is blocked or has issued nothing for a while, so it may be waiting outside CUDA.
static void release_for_idle_host(void)
{
    FOR_UNFINISHED (work)
        if (work->is_held && !work->type->touches_memory)
            callback_note_awaited(work->call);
    release_all(NULL);
    delays_are_over = false;
}

// --- The thread in the background

static void give_up(Work *work)
{
    uint64_t before = steps;
    work->is_overdue = true;
    bool is_done = try_to_run(work);
    work->is_overdue = false;
    if (!is_done && steps == before)
        work->type->give_up(work);
    if (is_done || steps == before)
        finish_first(work->stream);
    run_all();
}

// The host may wait for a host function while it keeps issuing work to another stream.
static bool is_overdue(void)
{
    static uint64_t number, retries;
    uint64_t oldest = UINT64_MAX;
    FOR_UNFINISHED (work)
        if (work->is_held && !work->type->touches_memory)
            oldest = MIN(oldest, work->number);
    retries = oldest == number && oldest != UINT64_MAX ? retries + 1 : 0;
    number = oldest;
    return retries >= MOST_HELD_RETRIES;
}

static void *watch(void *unused)
{
    call_lock();
    for (int retries = 0, quiet_retries = 0, held_retries = 0;;) {
        for (; !held && !find_stuck(NULL); held_retries = 0)
            call_sleep(&got_stuck, 0);
        uint64_t before = steps, issued_before = issued;
        bool host_waits = awaited && find_stuck(awaited);

        // The threads are looked at first, so that the retry sees all that they wrote.
        call_unlock();
        usleep(RETRY_MICROSECONDS);
        bool quiet = host_waits && threads_others_are_blocked();
        call_lock();
        is_in_background = true;
        held_retries = issued == issued_before ? held_retries + 1 : 0;
        if (held && (is_overdue() || host_waits || delays_are_over || held_retries >= HELD_RETRIES))
            release_for_idle_host();
        run_all();
        background_rounds++;

        bool in_vain = host_waits && steps == before;
        retries = in_vain ? retries + 1 : 0;
        quiet_retries = in_vain && quiet ? quiet_retries + 1 : 0;
        if (retries >= MOST_RETRIES || quiet_retries >= QUIET_RETRIES) {
            give_up(find_stuck(awaited));
            retries = quiet_retries = 0;
        }
        is_in_background = false;
    }
    return unused;
}

void queue_retry(void)
{
    run_all();
    if (unfinished == 0 || (!held && !find_stuck(NULL)))
        return;
    if (!is_watching)
        threads_start_watcher(watch);
    is_watching = true;
    pthread_cond_signal(&got_stuck);
}

void queue_pause_for_retry(void)
{
    static uint32_t pauses;
    if (!is_watching || pauses == MOST_PAUSES || !find_stuck(NULL))
        return;
    pauses++;
    uint64_t before = background_rounds;
    for (int left = HEAD_START_MILLISECONDS; left && background_rounds == before; left--)
        call_sleep(&progress, 1);
}

uint32_t queue_own_threads(void)
{
    return is_watching;
}

// --- Issuing and waiting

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
    if (type->touches_memory)
        queue_finish_host_functions(stream, HEAD_START_MILLISECONDS);
    host_flags_assume_unseen_polls();
    work->type = type;
    work->stream = stream;
    work->number = ++issued;
    Moment last = {stream->slot, stream_clock_time(stream->clock, stream->slot)};
    work->previous = stream_clock_covers(stream_host_clock(), last) ? 0 : stream->last_number;
    stream->last_number = work->number;
    held += work->is_held;
    stream->time_seen |= work->signals;
    work->moment = stream_advance(stream);
    stream_clock_join(&work->clock, stream->clock);

    bool done = !stream->first && try_to_run(work);
    if (done)
        discard(work);
    else
        enqueue(stream, work);
    if (type->touches_memory)
        query_note_work(stream);
    queue_retry();
    return done;
}

bool queue_is_idle(void)
{
    return unfinished == 0;
}

bool queue_has_device_work(void)
{
    if (!unfinished)
        return false;
    FOR_UNFINISHED (work)
        if (work->type->touches_memory)
            return true;
    return false;
}

bool queue_has_stalled_work(void)
{
    return unfinished && find_stuck(NULL);
}

uint64_t queue_issued(void)
{
    return issued;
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
    Device *device = device_current();
    QueryAnswer answer = mode >= WAIT_QUERY ? query_answer(clock) : QUERY_REPEATED;
    if (answer == QUERY_TOO_SOON)
        return CUDA_ERROR_NOT_READY;
    if (clock)
        release_all(clock);
    release_host_functions_beside(clock);
    queue_retry();
    if (mode == WAIT_TIMING && answer == QUERY_LATE && !covers_unfinished(clock, NULL))
        return device->sticky_error = device->fault;
    if (covers_unfinished(clock, NULL)) {
        if (mode != WAIT_BLOCK)
            return CUDA_ERROR_NOT_READY;
        stream_clock_join(&awaited, clock);
        while (covers_unfinished(clock, NULL))
            call_sleep(&progress, 0);
    }
    footprint_host_waited(clock, NULL);
    cpu_flush_output();
    return device->sticky_error = device->fault;
}

Status queue_wait_for_stream(Stream *stream, WaitMode mode)
{
    StreamClock clock = NULL;
    ON_DEVICE(stream->device);
    stream_observe(stream, &clock);
    Status status = queue_wait(clock, mode);
    arrfree(clock);
    return status;
}

Status queue_wait_for_device(void)
{
    return queue_wait_for_devices(device_bit(device_current()));
}

Status queue_wait_for_devices(DeviceSet devices)
{
    StreamClock clock = NULL;
    stream_observe_devices(devices, &clock);
    Status status = queue_wait(clock, WAIT_BLOCK);
    arrfree(clock);
    return status;
}

void queue_drain(void)
{
    queue_finish_host_functions(NULL, HEAD_START_MILLISECONDS);
    release_all(NULL);
    run_all();
    for (Work *work = find_stuck(NULL); work; work = find_stuck(NULL))
        give_up(work);
    host_flags_settle_all();
    cpu_flush_output();
}
