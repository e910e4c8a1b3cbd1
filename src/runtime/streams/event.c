// Recording an event is a piece of work, so that its time is taken after what came before.
#include "runtime/streams/event.h"

#include <time.h>

struct Event {
    bool timed;
    uint32_t references; // the program's, and one for each record that has yet to run
    StreamClock clock;   // NULL until it is recorded
    struct timespec time;
    EventMark mark;
};

typedef struct {
    Work work;
    Event *event;
} Record;

Event *event_create(bool timed)
{
    Event *event = NEW(Event);
    *event = (Event){.timed = timed, .references = 1};
    return event;
}

void event_retain(Event *event)
{
    event->references++;
}

void event_destroy(Event *event)
{
    if (--event->references > 0)
        return;
    arrfree(event->clock);
    free(event);
}

EventMark event_mark(const Event *event)
{
    return event->mark;
}

void event_set_mark(Event *event, EventMark mark)
{
    event->mark = mark;
}

bool event_was_awaited(const Event *event)
{
    for (uint32_t slot = 0; slot < arrlenu(event->clock); slot++)
        if (!stream_clock_covers(stream_host_clock(), (Moment){slot, event->clock[slot]}))
            return false;
    return true;
}

static bool take_time(Work *work)
{
    Event *event = ((Record *)work)->event;
    clock_gettime(CLOCK_MONOTONIC, &event->time);
    event_destroy(event);
    return true;
}

void event_record(Event *event, Stream *stream)
{
    static const WorkType type = {.run = take_time};
    Record *record = NEW(Record);
    record->event = event;
    event->mark = (EventMark){0};
    event_retain(event);
    queue_submit(stream, &record->work, &type);
    arrfree(event->clock);
    stream_observe(stream, &event->clock);
}

void event_order_before(const Event *event, Stream *stream)
{
    stream_advance(stream);
    stream_clock_join(&stream->clock, event->clock);
}

Status event_wait(const Event *event, WaitMode mode)
{
    StreamClock clock = NULL; // another thread may record the event anew meanwhile
    stream_clock_join(&clock, event->clock);
    Status status = queue_wait(clock, mode);
    arrfree(clock);
    return status;
}

Status event_wait_for_both(const Event *start, const Event *end)
{
    StreamClock clock = NULL;
    stream_clock_join(&clock, start->clock);
    stream_clock_join(&clock, end->clock);
    Status status = queue_wait(clock, WAIT_TIMING);
    arrfree(clock);
    return status;
}

Status event_elapsed(const Event *start, const Event *end, float *milliseconds)
{
    if (!start->timed || !end->timed || !start->clock || !end->clock)
        return CUDA_ERROR_INVALID_HANDLE;
    Status status = event_wait_for_both(start, end);
    if (!status)
        *milliseconds = (float)((double)(end->time.tv_sec - start->time.tv_sec) * 1e3 +
                                (double)(end->time.tv_nsec - start->time.tv_nsec) / 1e6);
    return status;
}
