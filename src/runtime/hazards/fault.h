// Catches host code that touches what it must not: device memory, memory that is freed or beyond
// its allocation, and memory that work is still using. The access is reported and then let through.
// Any other fault goes to the program's own handler.
#pragma once

#include <stdbool.h>

// Installs the handler, also over one that the program has installed since the last time.
void fault_watch(void);
// Whether this thread is in the handler, where SIGSEGV is blocked only until it returns.
bool fault_is_being_resolved(void);
