// Which engine checks the run.
#pragma once

#include "cli/options.h"

// Sets the engine and the driver in the settings, and the target. It ends the command if a GPU was
// asked for and none works.
void engine_choose(Options *options);
