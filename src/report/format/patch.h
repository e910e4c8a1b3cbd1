// The edits of a report's findings as one patch, for `git apply` in the working directory.
#pragma once

#include "report/format/format.h"

// Chooses the findings whose edits go into the patch at `path`, and returns a line that says how
// many those are. Any other that has edits gets a note on why it is left out.
const char *patch_choose(Report *report, const char *path);

bool patch_write(const Report *report, FILE *file); // false if writing failed
