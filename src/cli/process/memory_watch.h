// Ends a checked process that is about to use up the memory, before the system ends one of its own
// choice. What a launch will need for its shadow cannot be known when the program allocates.
#pragma once

#include "finding/channel.h"

// Reads WARPCHECK_MEMORY_LIMIT and WARPCHECK_DEVICE_MEMORY.
void memory_watch_configure(Settings *settings);

// Returns the seconds that may pass until the next look. Sets `notice` if it ends a process.
double memory_watch_look(const Settings *settings, const char **notice);
