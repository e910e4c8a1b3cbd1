// Events: a stream's clock and the time of day, taken at one point of its work.
#pragma once

#include "runtime/streams/queue.h"

typedef struct Event Event;

Event *event_create(bool timed);
void event_retain(Event *event); // so that it takes one more event_destroy()
void event_destroy(Event *event);

// Which record in which capture was its last. It is zero if that was in none.
typedef struct {
    uint32_t capture, record;
} EventMark;

EventMark event_mark(const Event *event);
void event_set_mark(Event *event, EventMark mark);
// Whether the host has waited for all that it stands for.
bool event_was_awaited(const Event *event);

void event_record(Event *event, Stream *stream);
// Puts the stream's later work after the event. One that was never recorded orders nothing.
void event_order_before(const Event *event, Stream *stream);
Status event_wait(const Event *event, WaitMode mode);
Status event_wait_for_both(const Event *start, const Event *end); // with WAIT_TIMING
Status event_elapsed(const Event *start, const Event *end, float *milliseconds);
