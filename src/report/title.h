// What a report calls a kernel. One template runs all of a program's lambdas, so its name tells
// none from another.
#pragma once

#include "report/incident.h"

// "the lambda at sum.cpp:12" if the kernel of that mangled name runs one; "parallel_for" if that
// call of a library launched it; else its own name. `inside` is a place in it. Either spot may be
// NULL.
const char *title_of_kernel(const char *symbol, bool is_librarys, const Spot *inside,
                            const Spot *launch);
