// Where arithmetic went wrong, and where its result has been since. A value carries its trail as an
// uninitialized one carries its origin, and nothing is reported unless it arrives where it matters.
#pragma once

#include "model/origin.h"

// The trail known by `key`, or ORIGIN_NONE if there is none yet.
Origin trail_find(uint64_t key);
// Keeps a finding that describes the operation.
Origin trail_begin(uint64_t key, Finding *start);
// One step more, unless it has been there: a store (ROLE_WRITE), or the operation that makes a NaN
// of an infinity (ROLE_COMPUTE).
Origin trail_extend(Origin trail, Role role, const Site *site);

// Counts arrivals. For the first, returns the finding with the steps so far; else NULL.
Finding *trail_end(Origin trail, uint64_t count);
void trail_send(Origin trail, Finding *finding);
