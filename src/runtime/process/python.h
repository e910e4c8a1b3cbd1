// The Python interpreter that a process may hold, reached by the names that it exports.
#pragma once

#include "finding/site.h"

// A hook gives the function that returns the calling thread's Python stack, and NULL when the
// interpreter shuts down. With `keeps_native`, the user's own native frames come before it.
void python_set_stack(const Site *(*ask)(void), bool keeps_native);

// Before a CUDA call, and without the lock: if Python makes it and no hook has given a stack yet,
// loads the hook that does.
void python_provide_stack(void);
