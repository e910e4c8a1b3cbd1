// Tells a race that is a library's own affair from one that the user's code or data has a part in.
#pragma once

#include "report/incident.h"

// The name of the library within which a merged mistake lies, if it is a race on that library's own
// memory; else NULL.
const char *ownership_of_race(const Incident *mistake);
