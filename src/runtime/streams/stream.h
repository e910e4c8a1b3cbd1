// Streams, and the order that CUDA promises between them and the host.
//
// A stream's time moves on only after somebody has taken note of it, so work that nothing could
// tell apart shares one time, and the records of it can be merged.
//
// Host threads share one clock. They order themselves by joins, locks and flags that cannot be seen
// from here, so what one of them has waited for counts for all.
#pragma once

#include "finding/finding.h"
#include "runtime/streams/stream_clock.h"

typedef struct Stream {
    StreamKind kind;
    uint64_t number; // counts streams of its kind, or both kinds that are created, from 1
    uint32_t slot;
    int priority;
    StreamClock clock;         // what its next work comes after
    uint64_t busy_until;       // the time of its latest launch, copy or fill
    double issued_at;          // and when that was, in seconds
    bool time_seen;            // so its next work gets a new time
    bool destroyed;            // the slot is reused once the host has waited for its work
    struct Work *first, *last; // issued, and not yet finished; see queue.h
    struct Capture *capture;   // that takes its work instead
} Stream;

Stream *stream_create(StreamKind kind, int priority);
// A branch that comes after all that has been issued to `trunk`.
Stream *stream_fork(Stream *trunk);
void stream_destroy(Stream *stream);
Stream *stream_legacy(void);
Stream *stream_per_thread(void);
Stream **stream_list(void); // an stb_ds array by slot, not to be changed or kept

// Whether there has been any stream but the legacy one, so that work can be out of order.
bool stream_are_several(void);

// Puts the stream after the host, and after the streams that it synchronises with implicitly.
// Returns the moment of the work that is about to be issued to it.
Moment stream_advance(Stream *stream);

// Adds all that has been issued to the stream, or to any stream, to a clock.
void stream_observe(Stream *stream, StreamClock *clock);
void stream_observe_all(StreamClock *clock);

// What the host has waited for.
const uint64_t *stream_host_clock(void);
void stream_host_learn(const uint64_t *clock);

// Records in a place of a finding that it is work of this stream.
void stream_describe(const Stream *stream, Place *place);
