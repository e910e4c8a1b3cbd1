// Tells a lost update from other races: two threads each read an element, change the value and
// write it back. An atomic repairs that, and no barrier does.
#pragma once

#include "report/incident.h"

typedef struct {
    bool is_lost;
    const char *operation; // "+=", as the source spells it; NULL if it takes several steps
    const char *atomic;    // the call that replaces it, such as "atomicAdd(&total[0], x)"; or NULL
} Update;

Update update_in_race(const Incident *race);
