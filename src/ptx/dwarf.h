// The DWARF of a -G build. PTX spells it out as data directives, with labels for addresses, which
// no DWARF library reads. Only the entries and attributes that the parser has a use for are kept.
#pragma once

#include "ptx/parser.h"

#include <dwarf.h>

enum { NO_ENTRY = -1 };

typedef struct {
    uint64_t offset, tag;
    ptrdiff_t parent; // the index of the nearest enclosing entry that was kept
    const char *name, *mangled;
    uint64_t origin, type; // the offsets of other entries
    uint64_t low, high;    // labels, numbered from 1
    uint64_t file, line, call_file, call_line;
    uint64_t size, encoding;
    uint64_t count;        // of an array's dimension
    bool is_in_depot;      // a variable that lies in its function's frame,
    uint64_t depot_offset; // here
    InlinedSite call;      // of an inlined subroutine, once it has been applied
} DwarfEntry;

const DwarfEntry *dwarf_at(const DwarfEntry *entries, uint64_t offset); // or NULL

// The code position that an entry's `low` or `high` names. Its function is NULL if there is none.
CodeLabel dwarf_label(const Parser *parser, uint64_t number);
const char *dwarf_file(Parser *parser, uint64_t number);

// Gives sites the callers that they were inlined into.
void dwarf_apply_inlining(Parser *parser, DwarfEntry *entries);
// Gives kernels' parameters their names and types.
void dwarf_apply_parameters(Parser *parser, const DwarfEntry *entries);
// Fills in the parser's `depot_variables`.
void dwarf_find_locals(Parser *parser, const DwarfEntry *entries);
