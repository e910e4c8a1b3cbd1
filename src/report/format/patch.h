// The edits of a report's findings as one patch, for `git apply` in the working directory.
#pragma once

#include "report/format/format.h"

// Chooses the findings whose edits go into the patch at `path`. The report says how many those are,
// and why any other that has edits is left out.
void patch_choose(Report *report, const char *path);

bool patch_write(const Report *report, FILE *file); // false if writing failed
