// A fault on a protected page ends a thread that blocks SIGSEGV, and would go to a handler that the
// program installs. So the pages that correct code may touch are opened before it does either.
#pragma once

#include <stdbool.h>

// Call it before protecting such a page. False if a thread of the program may be blocking SIGSEGV.
bool signals_admit_faults(void);

// Opens the pages that signals_admit_faults() has let be protected, if there may be any.
void signals_open_pages(void);
