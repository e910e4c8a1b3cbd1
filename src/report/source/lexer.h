// What the two languages of source.h share in turning lines into tokens.
#pragma once

#include "report/source/source.h"

// One branch of an #if. Branch 0 is the whole file.
typedef struct {
    uint32_t parent;
    uint32_t first;        // the first branch of the same #if
    const char *directive; // the line that opens it, after the #
} Branch;

// The bytes between the quotes of a triple-quoted string.
typedef struct {
    uint32_t begin, end;
} PythonString;

struct Source {
    SourceText text;
    Branch *branches;
    PythonString *strings;
    const char **lines;
    int *indents;      // of each line, in columns
    Token *code;       // between two empty tokens
    Token *directives; // each directive between two empty tokens
};

typedef struct {
    Source *source;
    const char *line; // that is being read, without its indentation
    uint32_t line_offset;
    uint16_t conditions;
    uint32_t branch;
    bool in_comment, in_directive;

    // In Python:
    const char *quotes; // that will end the current triple-quoted string, or NULL
    uint32_t brackets;  // that are open
    uint32_t *indents;  // stb_ds array: of the statements that opened blocks
    uint32_t indent;    // of this statement
    uint32_t last_end;  // the offset after the last token
    bool in_statement, in_condition, in_header;
} Lexer;

size_t lexer_token_length(const char *text);
// Each adds the tokens of the source's last line, or of the part of it that begins at `offset`.
void lexer_add_c(Lexer *lexer, const char *line, uint32_t offset);
void lexer_add_python(Lexer *lexer, uint32_t indent);
void lexer_end_python(Lexer *lexer);
