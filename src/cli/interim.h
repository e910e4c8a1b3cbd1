// Reports on one test or cell while the run goes on, for python/warpcheck_hooks/watch.py.
//
// A runner connects to the socket "interim" in the channel's folder, and sends the name of its
// watch (see finding/watch.h) and a newline. That ends the round. The answer has three parts, with
// zeros between them: "pass", "error" or "refused"; the text of the round's findings; and, if the
// watch's name starts with "cell-", the same as HTML.
#pragma once

#include "cli/options.h"

// Call it after supervisor_hold_signals(). `options` must last until interim_stop().
void interim_start(const Options *options, const char *channel_folder);
void interim_stop(void);
