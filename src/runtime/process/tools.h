// Other tools that have a hold on the checked process.
#pragma once

#include <stdbool.h>

// A debugger stops at every signal, so under one a correct access must raise none.
bool tools_have_debugger(void);
// Ends the run, with the cause, under a tool that warpcheck cannot share a process with.
void tools_refuse_rivals(void);
