// Events: a stream's vector clock and a timestamp, taken at one point of the stream's work.
#pragma once

#include "runtime/streams/queue.h"

// The capture that an event was last recorded in, and which record that was; or zero.
typedef struct {
    uint32_t capture, record;
} EventMark;

typedef struct {
    bool timed;
    uint32_t references; // the program's, graph nodes', and one for each record that has yet to run
    StreamClock clock;   // NULL until it is recorded
    double time;         // in seconds
    EventMark mark;
    Device *device;
} Event;

Event *event_create(bool timed);
void event_destroy(Event *event); // drops one reference

// Whether the host has waited for all the work that precedes the event.
bool event_was_awaited(const Event *event);

void event_record(Event *event, Stream *stream);
// As cuCtxRecordEvent(): after the work of all its device's streams.
void event_record_device(Event *event);
// Orders the stream's later work after the event. An event that was never recorded orders nothing.
void event_order_before(const Event *event, Stream *stream);
// Waits for two events, which may be the same.
Status event_wait(const Event *first, const Event *second, WaitMode mode);
Status event_elapsed(const Event *start, const Event *end, float *milliseconds);
