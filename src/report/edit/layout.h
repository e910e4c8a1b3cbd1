// How a source file is laid out in bytes: where its lines begin and end, and how they are indented.
#pragma once

#include "report/source/tree.h"

// The start of the line that holds an offset, after any byte order mark.
uint32_t layout_line_begin(SourceText text, uint32_t offset);
uint32_t layout_line_end(SourceText text, uint32_t offset);   // before its LF, CRLF or CR
uint32_t layout_next_line(SourceText text, uint32_t offset);  // after that
const char *layout_newline(SourceText text, uint32_t offset); // that the file uses there

const char *layout_indent(SourceText text, uint32_t offset); // the blanks that begin the line
// One level of indentation, as the code around a statement has it.
const char *layout_indent_step(const Statement *statement);

bool layout_begins_line(SourceText text, const Token *token);
// Only blanks and comments follow it on its line.
bool layout_ends_line(SourceText text, const Token *token);

static inline uint32_t token_end(const Token *token)
{
    return token->offset + token->size;
}
