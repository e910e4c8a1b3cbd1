// The lines around a place in the source. A report keeps them, so that a page can show them when
// the file has changed or is on another machine.
#pragma once

#include "report/point.h"

typedef struct {
    uint32_t first_line;
    const char **lines; // stb_ds array, with their indentation in spaces; NULL if there are none
} Excerpt;

Excerpt excerpt_around(Point point);
const char *excerpt_line(Point point); // as an excerpt has it; NULL if there is none

// A line that is longer than `bytes` is cut between two characters, and ends with dots.
const char *excerpt_shortened(const char *line, size_t bytes);
