// Vector clocks over all the threads of a launch. A clock never changes and shares its parts with
// the clocks that it was made from, so a join costs what the two differ by, not what they hold.
// NULL is the clock that knows nothing. Clocks may pass between host threads.
#pragma once

#include "model/race/stamp.h"

typedef struct Clock Clock;

// Knows every access that the block made before `time`.
Clock *clock_of_block(uint32_t block, Time time);
// Knows the accesses that each lane of a warp made before its time.
Clock *clock_of_warp(uint32_t block, uint32_t warp, const Time times[WARP_SIZE]);

// Adds what `other` knows. The second form also gives up the caller's reference to `other`.
void clock_join(Clock **clock, Clock *other);
void clock_absorb(Clock **clock, Clock *other);
void clock_clear(Clock **clock);

// Whether it holds all that `other` does.
bool clock_covers(const Clock *clock, const Clock *other);
bool clock_knows(const Clock *clock, uint32_t block, Stamp access);
