// What a set of edits makes of the source. All arrays are stb_ds arrays.
#pragma once

#include "report/edit/edit.h"

// By file and place. Two that make the same change become one.
Edit *edits_in_order(const Edit *edits);

// Whether an edit of `a` and another of `b` change the same bytes in different ways.
bool edits_overlap(const Edit *a, const Edit *b);

// The bytes [begin, end) of a file after `count` edits that are in order and lie within them.
const char *edits_applied(const Edit *edits, size_t count, uint32_t begin, uint32_t end);

SourceText edit_source(const Edit *edit);
