// Reports that were saved as JSON, read back and merged.
#pragma once

#include "report/format/format.h"

// Adds a file's report to `sum`, which starts empty. Returns NULL, or what is wrong with the file.
const char *saved_add(Report *sum, const char *path);
