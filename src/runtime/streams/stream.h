// Streams, and the order that CUDA promises between them and the host.
//
// A stream's time advances only after another clock has observed it, so consecutive work that
// nothing can tell apart shares one time, and its records can be merged.
//
// Host threads share one clock. They synchronize by joins, locks and flags that warpcheck cannot
// see, so what one thread has waited for counts for all.
#pragma once

#include "runtime/device.h"
#include "runtime/streams/stream_clock.h"

typedef struct Stream {
    StreamKind kind;
    uint64_t number; // from 1; per-thread streams and created streams are counted separately
    uint32_t slot;
    int priority;
    StreamClock clock;               // what its next work comes after
    uint64_t busy_until;             // the time of its latest launch, copy or fill
    double issued_at;                // and when that was, in seconds
    bool time_seen;                  // so its next work gets a new time
    bool is_gathered;                // its device's `issued` has all of its clock
    bool destroyed;                  // the slot is reused once the host has waited for its work
    struct Work *first, *last;       // issued, and not yet finished; see queue.h
    struct Capture *capture;         // that records the stream's work, while it is capturing
    uint64_t last_number;            // of its latest work
    struct Predecessor *predecessor; // see runtime/hazards/predecessor.h
    Device *device;
} Stream;

// A new stream, the legacy stream and the per-thread stream are those of the current device.
Stream *stream_create(StreamKind kind, int priority);
// A branch that comes after all that has been issued to `trunk`.
Stream *stream_fork(Stream *trunk);
void stream_destroy(Stream *stream);
Stream *stream_legacy(void);
Stream *stream_per_thread(void);
Stream **stream_list(void); // an stb_ds array by slot, not to be changed or kept

// Whether there has been any stream but the legacy one, so that work can be out of order.
bool stream_are_several(void);

// Orders the stream after the host, and after the streams that it synchronizes with implicitly.
// Returns the moment of the work that is about to be issued to it.
Moment stream_advance(Stream *stream);
// Other files change a stream's clock only through this, so that its device learns of the change.
void stream_order_after(Stream *stream, const uint64_t *clock);

// Adds all that has been issued to the stream, or to any stream of the devices, to a clock.
void stream_observe(Stream *stream, StreamClock *clock);
void stream_observe_devices(DeviceSet devices, StreamClock *clock);

// Orders a stream after all work of the devices so far, and all their later work after the stream.
// A synchronous copy between two devices has that before and after it.
void stream_serialize(Stream *stream, DeviceSet devices);

// What the host has waited for.
const uint64_t *stream_host_clock(void);
void stream_host_learn(const uint64_t *clock);

// Records in a place of a finding that it is work of this stream.
void stream_describe(const Stream *stream, Place *place);
