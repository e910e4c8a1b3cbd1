// Which of the user's kernel lines ran.
#pragma once

#include "finding/coverage.h"
#include "report/point.h"

typedef struct {
    Point at;
    bool has_run;
    const char *text; // of a line that never ran, with its indentation; else NULL
} CoverageLine;

// Each gives an stb_ds array in the order of files and lines, with no line twice.
CoverageLine *coverage_of_run(const CoveredLine *lines);
CoverageLine *coverage_merged(CoverageLine *lines); // which it takes over

bool coverage_never_ran(const CoverageLine *lines, Point at);
// "18 of 21 kernel lines ran"
const char *coverage_summary(const CoverageLine *lines);
