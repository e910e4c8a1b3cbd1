// Where the run's cache is, and how large it may grow.
#pragma once

#include "cli/options.h"

// Turns the cache on, unless the user has turned it off or it has no folder.
void cache_place_choose(const Options *options, const char *channel_folder);
