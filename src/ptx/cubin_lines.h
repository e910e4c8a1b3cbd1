// The PTX inside a cubin has its .loc and .file lines blanked. This restores them by joining two
// line tables on the machine code's addresses, without reading the machine code.
#pragma once

#include "ptx/line_table.h"

typedef struct {
    Section text;         // .nv_debug_ptx_txt: the lines of the PTX, each ended by a zero byte
    Section ptx_lines;    // .nv_debug_line_sass
    Section source_lines; // .debug_line
    Section names;        // .debug_str
} CubinSections;

// The PTX, to free(). It lacks line information where the tables are missing or disagree.
char *cubin_lines_restore(const CubinSections *sections);
