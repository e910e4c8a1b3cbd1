// A line on the terminal that says how far a long launch has got. The checked process draws it
// itself, so that it is gone before the program goes on to print.
#pragma once

#include "base/base.h"

#define PROGRESS_ERASER "\033[K"

// Shows nothing for the first two seconds.
void progress_show(const char *kernel, double seconds, uint64_t done, uint64_t blocks);
void progress_clear(void);
