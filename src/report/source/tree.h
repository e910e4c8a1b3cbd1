// The statements of the user's code as a tree: of CUDA C++, of Python, and of C++ in a Python
// file's triple-quoted strings. Macros are not expanded. A tree lasts as long as the command.
//
// Two lines of a file get the same tree, so that statements can be compared as pointers, unless
// they lie in different strings, or in branches of an #if that split a statement (see branches.h).
#pragma once

#include "report/source/source.h"

typedef enum {
    STATEMENT_SIMPLE,      // an expression, an assignment, or nothing
    STATEMENT_DECLARATION, // in Python, an assignment to one name
    STATEMENT_JUMP,        // return, break, continue, goto: see `keyword`
    STATEMENT_IF,
    // `else if` and `elif` are an else whose only child is an if. A clause of a try is an else too.
    STATEMENT_ELSE,
    STATEMENT_LOOP, // for, while, do: see `keyword`
    STATEMENT_SWITCH,
    STATEMENT_BLOCK,    // bare braces, try, with, or a macro before braces
    STATEMENT_FUNCTION, // a definition; or a lambda's body, as a child of the statement it is in
    STATEMENT_SCOPE,    // the file, a namespace or a class
} StatementKind;

typedef struct Statement Statement;
struct Statement {
    StatementKind kind;
    bool is_python;
    bool is_braceless_body; // the only statement of an if, else or loop that has no braces
    uint32_t first_line, last_line;
    uint32_t depth;
    Span span;            // all of it, with its semicolon and its else, and without labels
    const Token *keyword; // its first token, but for macros such as UNROLL before a loop
    // Of an if, loop or switch, without parentheses. Of a C for with three parts, the middle one.
    Span condition;
    Span header;               // all that is between those parentheses
    const Token *open, *close; // the braces around its children, or NULL
    const Statement *parent;
    // Its neighbours among the parent's children, but for those in another branch of the same #if.
    const Statement *previous, *next;
    const Statement **children; // stb_ds array: the statements of its body
    const Statement *otherwise; // the else of an if, or NULL; it has the if as parent
};

// The innermost statement that holds the code of a line; NULL if that is not known. The line of a
// header, such as `if (x) y = 1;`, gives the whole construct. Where a line has several statements,
// these give the first and the last.
const Statement *tree_at(Point point);
const Statement *tree_last_at(Point point);
// The innermost statement that holds a span's first token; NULL if the span is empty.
const Statement *tree_holding(Span span);

// The innermost statement of a kind around `statement`, or that itself, within its function; or
// NULL.
const Statement *tree_enclosing(const Statement *statement, StatementKind kind);
// Whether `inner` is `outer` or lies in it.
bool tree_contains(const Statement *outer, const Statement *inner);
// The innermost statement that contains both, or NULL.
const Statement *tree_common(const Statement *a, const Statement *b);
// The child or else of `outer` that contains `inner`, or NULL.
const Statement *tree_child_toward(const Statement *outer, const Statement *inner);

static inline Point tree_start(const Statement *statement)
{
    return (Point){source_text(statement->span.source).path, NULL, statement->first_line};
}
