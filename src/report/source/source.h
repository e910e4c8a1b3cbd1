// The user's source files, as lines to show and as tokens to read names from. A file is read
// once. One that cannot be read is empty, so every question about it has the answer "unknown".
#pragma once

#include "report/point.h"

typedef struct {
    const char *text;
    uint32_t line;
    uint16_t conditions; // how many #if enclose it
    bool spaced;         // from the token before it
    bool is_python;
    // Its bytes in the file. The size is 0 for the tokens that make Python read like C.
    uint32_t offset, size;
    uint32_t branch; // the innermost branch of an #if that holds it, or 0; see branches.h
    uint32_t string; // the triple-quoted Python string that it opens or lies in, from 1; or 0
} Token;

typedef struct Source Source;

// The tokens [begin, end) of a file. A token with empty text lies before a file's first and after
// its last, so a token's neighbours can always be read.
typedef struct {
    const Source *source;
    const Token *begin, *end;
} Span;

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

// The hooks for Python keep text that is in no file, such as a notebook's cell, under its path in
// that folder.
void source_find_copies_in(const char *folder);

// Cuts the next line off `*rest`. As in a compiler, a line ends with LF, CRLF or CR.
char *take_line(char **rest, const char *end);

// The text of a line without its indentation, as UTF-8; NULL if there is none.
const char *source_line(Point point);
int source_indent(Point point); // of that line, in columns

// Comments and preprocessor lines hold no tokens.
Span source_tokens(const char *file);
Span source_line_tokens(Point point);
Span source_whole(const Source *source);
// The tokens of its preprocessor lines, with an empty token after each directive.
Span source_directives(const Source *source);

// A file as it was read.
typedef struct {
    const char *path;
    const char *bytes; // with a zero after them
    uint32_t size;
} SourceText;

SourceText source_text(const Source *source);

// Whether C code in a triple-quoted Python string reaches the compiler as it is written, so that
// `text` would too.
bool source_string_takes(const Source *source, uint32_t string, const char *text);

// The body of `#define name`, if that takes no arguments; else an empty span.
Span source_macro(const Source *source, const char *name);

static inline bool token_is(const Token *token, const char *text)
{
    return strcmp(token->text, text) == 0;
}

// Whether it is one of `words`, which are separated by spaces.
bool word_is_any(const char *word, const char *words);

static inline bool token_is_any(const Token *token, const char *words)
{
    return word_is_any(token->text, words);
}

bool token_is_name(const Token *token);
// Of (, [ or {: the bracket that closes it, or else the end of the file.
const Token *token_closing(const Token *opening);
// The comma, semicolon or closing bracket that ends the expression at `token`.
const Token *token_expression_end(const Token *token);

static inline bool span_is_empty(Span span)
{
    return span.begin >= span.end;
}

static inline Span span_part(Span span, const Token *begin, const Token *end)
{
    return (Span){span.source, begin, end};
}

const char *span_text(Span span);                     // NULL if it is empty
const Token *span_find(Span span, const char *words); // the first that is one of them, or NULL
// The first place in a span that has the tokens of `wanted`; empty if there is none.
Span span_find_tokens(Span span, Span wanted);
