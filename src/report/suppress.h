// Findings that the user has judged and wants to hear no more of: by a comment on their line, or by
// a line of a file. docs/ci.md has both forms.
#pragma once

#include "report/report.h"

#include <stdio.h>

typedef struct {
    Kind kind;
    const char *place;  // "*/" and then a pattern for the end of a path, or for "function()"
    const char *source; // the text of the line, made printable; NULL for any
} Suppression;

// Adds to an stb_ds array. Returns NULL, or what is wrong with the file.
const char *suppressions_read(const char *path, Suppression **suppressions);
// Takes the findings out, and counts them.
void suppressions_apply(const Suppression *suppressions, Report *report);
// Writes a suppression for each finding. False if writing failed.
bool suppressions_write(const Report *report, FILE *file);
