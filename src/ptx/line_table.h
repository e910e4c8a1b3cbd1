// Reads DWARF's line tables, version 2 to 4, with NVIDIA's extension for inlining. libdw sorts rows
// by address, and in a cubin every function starts at 0, so it would mix them up.
#pragma once

#include "base/base.h"

typedef struct {
    const uint8_t *bytes;
    size_t size;
} Section;

typedef struct {
    uint64_t address;
    uint32_t file; // counts from 1
    uint32_t line;
    uint32_t caller;   // if inlined: the call site's row in this sequence, from 1; else 0
    uint32_t function; // if it is inlined: where the name is in .debug_str
} LineRow;

// One function's code. Each row applies up to the next one's address.
typedef struct {
    LineRow *rows; // stb_ds array
    uint64_t end;
} LineSequence;

typedef struct {
    char **files;            // stb_ds arrays
    LineSequence *sequences; // up to the first malformed one
} LineTable;

LineTable line_table_read(Section section);
void line_table_free(LineTable *table);
