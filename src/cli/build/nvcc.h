// Builds a .cu file for checking: PTX with line information, and host code with symbols.
#pragma once

#include "cli/options.h"

// Builds options->command[0] or takes it from the cache, and returns the program's path. nvcc's own
// messages go to standard error. Does not return if the build fails.
char *nvcc_build(const Options *options, const char *channel_folder);
