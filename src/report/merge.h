// The second stage: one incident for each mistake, and none for what only follows from a mistake.
#pragma once

#include "report/incident.h"

// Takes over an stb_ds array in the order of arrival, and returns one in the order of each
// mistake's first occurrence. Which record describes a mistake does not depend on that order.
Incident *merge_incidents(Incident *incidents);

// Whether it is a warning whose lines all lie in a library, and so is left out.
bool merge_is_library_warning(const Incident *incident);

// Of a race, another in the same launch that may well be its cause: one on a flag or a lock, or a
// lost update. NULL if there is none.
const Incident *merge_likely_cause(const Incident *race, const Incident *mistakes);
