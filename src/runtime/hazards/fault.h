// Catches invalid accesses by host code: to device memory, to freed memory, out of bounds, and to
// memory that device work is still using. The access is reported and then allowed to proceed. Any
// other fault goes to the program's own handler.
#pragma once

#include <stdbool.h>

// Installs the handler, again if the program has replaced it since the last call.
void fault_watch(void);
// Whether this thread is in the handler, where SIGSEGV is blocked only until it returns.
bool fault_is_being_resolved(void);
