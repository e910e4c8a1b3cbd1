// Vector clocks over streams. A clock says, for each stream, up to which time that stream's work is
// known to have finished.
#pragma once

#include "base/base.h"

typedef uint64_t *StreamClock; // stb_ds array, by the stream's slot; missing entries are 0

// A time on one stream.
typedef struct {
    uint32_t slot;
    uint64_t time;
} Moment;

// Work ends at even times. The odd time before is that at which a launch sets its flags.
enum { TIME_STEP = 2 };

static inline Moment moment_of_signal(Moment end)
{
    return (Moment){end.slot, end.time - 1};
}

static inline uint64_t stream_clock_time(const uint64_t *clock, uint32_t slot)
{
    return slot < arrlenu(clock) ? clock[slot] : 0;
}

static inline bool stream_clock_covers(const uint64_t *clock, Moment moment)
{
    return stream_clock_time(clock, moment.slot) >= moment.time;
}

static inline void stream_clock_widen(StreamClock *clock, size_t slots)
{
    size_t added = slots - MIN(slots, arrlenu(*clock));
    if (added)
        memset(arraddnptr(*clock, added), 0, added * sizeof **clock);
}

static inline void stream_clock_raise(StreamClock *clock, Moment moment)
{
    stream_clock_widen(clock, moment.slot + 1);
    (*clock)[moment.slot] = MAX((*clock)[moment.slot], moment.time);
}

static inline void stream_clock_join(StreamClock *clock, const uint64_t *other)
{
    size_t slots = arrlenu(other);
    if (slots && !arrlen(*clock)) {
        memcpy(arraddnptr(*clock, slots), other, slots * sizeof *other);
        return;
    }
    stream_clock_widen(clock, slots);
    uint64_t *times = *clock;
    for (size_t slot = 0; slot < slots; slot++)
        times[slot] = MAX(times[slot], other[slot]);
}
