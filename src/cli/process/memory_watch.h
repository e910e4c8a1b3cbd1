// Ends a checked process that is about to use up the memory, before the kernel's OOM killer picks
// one. The shadow memory that a launch will need is not known when the program allocates.
#pragma once

#include "finding/channel.h"

// Reads WARPCHECK_MEMORY_LIMIT and WARPCHECK_DEVICE_MEMORY.
void memory_watch_configure(Settings *settings);

// Returns the seconds that may pass until the next look. Sets `notice` if it ends a process.
double memory_watch_look(const Settings *settings, const char **notice);
