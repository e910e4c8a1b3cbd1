// Which kernel lines exist and which have run: a table in the channel's folder, which all checked
// processes map. Like a finding, a line that ran is not lost when its process crashes.
#pragma once

#include "base/base.h"

#include <stdatomic.h>

enum { COVERAGE_MAX_LINES = 1 << 17 };

typedef struct {
    const char *file;
    uint32_t line;
    bool has_run;
} CoveredLine;

// --- In the command

bool coverage_create(const char *folder); // false with errno set if it cannot
// An stb_ds array, in no order. Sets `is_cut` if some lines found no room.
CoveredLine *coverage_collect(bool *is_cut);

// --- In a checked process, under Settings.has_coverage. Not safe to call from two threads at once.

// Lists the line, and returns the flag to set when it runs; NULL if there is no room.
atomic_bool *coverage_flag(const char *file, uint32_t line);
