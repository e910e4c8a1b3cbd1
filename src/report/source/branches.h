// The branches of a file's #if directives. Which were compiled is not known. Where each branch
// holds whole statements, all are read, one after the other. Where they do not, as when each opens
// the same brace, only one is read.
#pragma once

#include "report/source/source.h"

// For each branch, whether it is read when the code of `branch` is; to free().
char *branches_read_with(const Source *source, uint32_t branch);

// Whether `inner` is compiled only when `outer` is.
bool branch_is_within(const Source *source, uint32_t inner, uint32_t outer);
// Whether the two are never compiled together.
bool branches_exclude(const Source *source, uint32_t a, uint32_t b);
