// A loop that waits on a plain variable. An optimizer reads the variable once and drops the loop,
// so the engine sees no wait, and no trial can make it atomic. The source still shows what was
// meant.
#pragma once

#include "report/incident.h"
#include "report/source/tree.h"

// Whether the statement is a loop that nothing but another thread can end, or the read in one.
bool is_wait_on_memory(const Statement *statement);
// Whether it is neither atomic nor volatile, and is written in the user's code.
bool is_plain_access(const Spot *spot);

// The read that is left has no line. This gives it the wait's, if the file has just one that fits.
void plain_wait_locate(Incident *race);
// The race's read, if that is written as such a wait; else NULL.
const Spot *plain_wait_of(const Incident *race);
// The same for a race or any that is merged with it.
const Spot *plain_wait_in(const Incident *race);
