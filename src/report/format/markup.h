// The only way in which HTML and SVG are written. The format is markup, and whatever is put into it
// is text, so nothing from a user's program can become an element or leave an attribute.
#pragma once

#include <stdio.h>

// The format is a literal with %s, %d and %u. Each %s is escaped, and loses its control codes.
void markup(FILE *file, const char *format, ...) __attribute__((format(printf, 2, 3)));
