// Events: a stream's clock and the time of day, taken at one point of its work.
#pragma once

#include "host/queue.h"

typedef struct Event Event;

Event *event_create(bool timed);
void event_destroy(Event *event);

void event_record(Event *event, Stream *stream);
// Puts the stream's later work after the event. One that was never recorded orders nothing.
void event_order_before(const Event *event, Stream *stream);
Status event_wait(const Event *event, WaitMode mode);
Status event_elapsed(const Event *start, const Event *end, float *milliseconds);
