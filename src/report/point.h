// A place in the program's source, as far as it is known.
#pragma once

#include "base/base.h"

typedef struct {
    const char *file;     // absolute where it can be found; NULL without line information
    const char *function; // as written, with no scope or parameters; NULL if unknown
    uint32_t line;
} Point;

// Orders by file and line. Points with no line are told apart by their functions.
int point_compare(Point a, Point b);

static inline bool point_shares_file(Point a, Point b)
{
    return a.file && b.file && strcmp(a.file, b.file) == 0;
}

// A notebook's cell goes by a path such as "/home/me/book.ipynb:cell 3" or "/home/me/In[7]".
bool path_is_cell(const char *path);

static inline bool point_is_python(Point point)
{
    return point.file && (ends_with(point.file, ".py") || path_is_cell(point.file));
}

// Not a library's, nor the copy that a hook keeps of a kernel which is in no file.
bool path_is_users(const char *path);
const char *path_folder(const char *path);
// Relative to the working directory, if it lies in that.
const char *path_from_here(const char *path);

const char *point_name(Point point); // "sum.cu:21", else "add_up()"
// The same, with the path from the working directory, so that an editor can open it.
const char *point_path(Point point);
// "on line 18" if it is in the same file as `from`; else "at sum.cu:18" or "in add_up()".
const char *point_from(Point point, Point from);
