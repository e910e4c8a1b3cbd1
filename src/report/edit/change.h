// Edits as whole lines, before and after. A report keeps these, so that it can show a repair when
// the file has changed or is on another machine. All arrays are stb_ds arrays.
#pragma once

#include "report/edit/edit.h"

typedef struct {
    const char *file;
    uint32_t line;             // the first that is removed, or the one before which lines are added
    const char *old, *new;     // whole lines with their ends; either may be ""
    const char *above, *below; // the lines next to them, or NULL
} Change;

// A compiler also ends a line at a lone CR, and skips a byte order mark. Git does neither.
typedef enum { LINES_OF_COMPILER, LINES_OF_GIT } LineRule;

// In the order of their files and lines. The edits must not overlap.
Change *changes_of(const Edit *edits, LineRule rule);

// The lines of a text, each with its end.
const char **change_split(const char *text, LineRule rule);

// A line of a repair as it is shown, without the indentation that all have.
typedef struct {
    char sign;  // '-', '+', or ' ' for a line that stays
    Point at;   // a line that is removed has its old number, and any other its new one
    bool skips; // lines or a change of file lie between it and the one before
    const char *text;
} ShownLine;

ShownLine *changes_shown(const Change *changes);
