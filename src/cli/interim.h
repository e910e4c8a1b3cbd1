// Reports on one test while the run goes on, for python/warpcheck_hooks/pytest_plugin.py.
//
// A runner connects to the socket "interim" in the channel's folder, and sends the name of its
// watch (see finding/watch.h) and a newline. That ends the round. The answer is a line, "fail" or
// "pass", and then the text of the round's findings.
#pragma once

#include "cli/options.h"

// Call it after supervisor_hold_signals(). `options` must last until interim_stop().
void interim_start(const Options *options, const char *channel_folder);
void interim_stop(void);
