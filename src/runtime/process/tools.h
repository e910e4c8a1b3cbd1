// Other tools that have a hold on the checked process.
#pragma once

#include <stdbool.h>

// A debugger stops at every signal, and ThreadSanitizer reports what a handler allocates. Under
// either, a correct access must raise no signal.
bool tools_mind_signals(void);
// Ends the run, with the cause, under a tool that warpcheck cannot share a process with.
void tools_refuse_rivals(void);
