// Tells a race that is a library's own affair from one that the user's code or data has a part in.
#pragma once

#include "report/incident.h"

// The name of the library within which a merged mistake lies, if it is a race on that library's own
// memory; else NULL.
const char *ownership_of_race(const Incident *mistake);
// Whether it may be such a race, and only line information would tell.
bool ownership_is_in_doubt(const Incident *mistake);
// Whether a bulk copy or a warpgroup product is one side of it. Such a race is always shown.
bool ownership_has_operation(const Incident *race);
