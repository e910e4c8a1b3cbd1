// Recording an event is a piece of work, so that its time is taken after what came before.
#include "runtime/streams/event.h"

typedef struct {
    Work work;
    Event *event;
} Record;

Event *event_create(bool timed)
{
    return NEW_WITH(Event, .timed = timed, .references = 1, .device = device_current());
}

void event_destroy(Event *event)
{
    if (--event->references > 0)
        return;
    arrfree(event->clock);
    free(event);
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
    event->time = seconds_on(CLOCK_MONOTONIC);
    event_destroy(event);
    return true;
}

void event_record(Event *event, Stream *stream)
{
    static const WorkType type = {.run = take_time};
    Record *record = NEW_WITH(Record, .event = event);
    event->mark = (EventMark){0};
    event->references++;
    queue_submit(stream, &record->work, &type);
    arrfree(event->clock);
    stream_observe(stream, &event->clock);
}

void event_record_device(Event *event)
{
    event->mark = (EventMark){0};
    event->time = seconds_on(CLOCK_MONOTONIC);
    arrfree(event->clock);
    stream_observe_devices(device_bit(event->device), &event->clock);
}

void event_order_before(const Event *event, Stream *stream)
{
    stream_advance(stream);
    stream_order_after(stream, event->clock);
}

Status event_wait(const Event *first, const Event *second, WaitMode mode)
{
    StreamClock clock = NULL; // another thread may record the event anew meanwhile
    ON_DEVICE(first->device);
    stream_clock_join(&clock, first->clock);
    stream_clock_join(&clock, second->clock);
    Status status = queue_wait(clock, mode);
    arrfree(clock);
    return status;
}

Status event_elapsed(const Event *start, const Event *end, float *milliseconds)
{
    if (!start->timed || !end->timed || !start->clock || !end->clock)
        return CUDA_ERROR_INVALID_HANDLE;
    Status status = event_wait(start, end, WAIT_TIMING);
    if (!status)
        *milliseconds = (float)((end->time - start->time) * 1e3);
    return status;
}
