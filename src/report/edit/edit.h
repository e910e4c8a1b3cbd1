// A repair as changes to the user's source. Each builder adds to an stb_ds array of edits and
// returns true, or adds nothing and returns false where the edit cannot be written safely. A
// statement may be NULL, and a span empty, which also gives false. A repair that takes several
// builders collects them in an array of its own, and gives that to the finding if all succeed.
//
// `code` is a statement in the language of its place, with no final semicolon. It may have several
// lines; a tab at the start of one stands for a level of indentation.
#pragma once

#include "report/source/tree.h"

typedef struct {
    const char *file;
    uint32_t begin, end; // the bytes that are replaced; the same for an insertion
    const char *text;
    int order; // among insertions at one place, the lowest goes first
} Edit;

// These add braces where the statement is a braceless body.
bool edit_insert_before(Edit **edits, const Statement *statement, const char *code);
bool edit_insert_after(Edit **edits, const Statement *statement, const char *code);
// In the body of a loop, if, else, block or function.
bool edit_insert_first(Edit **edits, const Statement *owner, const char *code);
bool edit_insert_last(Edit **edits, const Statement *owner, const char *code);

bool edit_remove(Edit **edits, const Statement *statement);

// Puts the siblings from `first` to `last` under `if (condition)`. False if one of them declares a
// name that is used after them.
bool edit_guard(Edit **edits, const Statement *first, const Statement *last, const char *condition);

// Whether a statement may declare a name that `rest` has.
bool edit_declares_name_used_in(const Statement *statement, Span rest);
// Ends an `if` after one of its statements, puts `code` there, and repeats the `if` for the rest.
bool edit_interrupt_if(Edit **edits, const Statement *last, const char *code);

// `text` is one line, and stands as it is given.
bool edit_replace(Edit **edits, Span span, const char *text);
// Keeps the span as it is written, with a text on each side; either may be "".
bool edit_surround(Edit **edits, Span span, const char *before, const char *after);

// Makes sure that `header`, such as "cuda/atomic", is included before a statement of C++.
bool edit_include(Edit **edits, const Statement *user, const char *header);
