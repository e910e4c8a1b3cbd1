// Vector clocks over all the threads of a launch. A clock "knows" the accesses that happen before
// it; NULL knows none. Clocks are immutable and share structure, so a join costs only what the two
// differ by. They may pass between host threads.
#pragma once

#include "model/race/stamp.h"

typedef struct Clock Clock;

// In what way a clock knows an access.
typedef enum {
    KNOWN_FULLY,
    KNOWN_TO_HAVE_RUN,     // through synchronization that makes no store visible
    KNOWN_TO_ASYNC_SHARED, // through a proxy fence, for each state space
    KNOWN_TO_ASYNC_GLOBAL,
} Knowledge;

// Knows every access that the block made before `time`.
Clock *clock_of_block(uint32_t block, Time time);
// Knows the accesses that each lane of a warp made before its time.
Clock *clock_of_warp(uint32_t block, uint32_t warp, const Time times[WARP_SIZE]);

// A thread's place in its block's time. It knows its own accesses before `now`, its warp's before
// `synced`, and its block's before `barrier`.
typedef struct {
    uint32_t block, thread;
    Time now, synced, barrier;
} Epoch;

// Those accesses, and all else that the thread knows at that time.
Clock *clock_of_thread(Epoch epoch, Clock *acquired, Clock *acquired_by_block);

// What `clock` knows fully or to have run, the result knows in the given way. The rest is kept.
Clock *clock_restated(Clock *clock, Knowledge knowledge);

// Adds what `other` knows. clock_absorb() also drops the caller's reference to `other`.
void clock_join(Clock **clock, Clock *other);
void clock_absorb(Clock **clock, Clock *other);
// The same as clock_join(), for a clock that will probably be asked little.
void clock_join_later(Clock **clock, Clock *other);

void clock_release(Clock *clock); // may be NULL

static inline void clock_clear(Clock **clock)
{
    if (*clock)
        clock_release(*clock);
    *clock = NULL;
}

// Whether `clock` knows every access that `other` knows.
bool clock_covers(const Clock *clock, const Clock *other);
bool clock_knows_as(const Clock *clock, Knowledge knowledge, uint32_t block, Stamp access);

// The time before which it knows the block as a whole.
Time clock_time_of_block(const Clock *clock, uint32_t block);

static inline bool clock_knows(const Clock *clock, uint32_t block, Stamp access)
{
    return clock_knows_as(clock, KNOWN_FULLY, block, access);
}
