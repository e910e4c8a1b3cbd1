// Several warpchecks at once, as under mpirun or make -j, must not spoil each other's reports.
#pragma once

#include "report/format/format.h"

// Empties a report's file and opens it. NULL with errno set if it cannot. Does not return if
// another warpcheck is writing it.
FILE *siblings_open(const char *option, const char *path);

// The text report, to standard error, so that no line is split by another's.
void siblings_write(const Report *report, bool colour);

// An MPI launcher kills all ranks as soon as one fails. So each rank joins as it starts, and a rank
// that is about to fail first gives the others on its machine a few seconds to report.
void siblings_join(void);
void siblings_await(void);
