// What the two languages of source.h share in turning lines into tokens.
#pragma once

#include "report/source/source.h"

struct Source {
    const char **lines;
    int *indents;      // of each line, in columns
    Token *code;       // between two empty tokens
    Token *directives; // each directive between two empty tokens
};

typedef struct {
    Source *source;
    uint16_t conditions;
    bool in_comment, in_directive;

    // In Python:
    const char *quotes; // that will end the current triple-quoted string, or NULL
    uint32_t brackets;  // that are open
    uint32_t *indents;  // stb_ds array: of the statements that opened blocks
    uint32_t indent;    // of this statement
    bool in_statement, in_condition;
} Lexer;

size_t lexer_token_length(const char *text);
// Each adds the tokens of the source's last line.
void lexer_add_c(Lexer *lexer, const char *line);
void lexer_add_python(Lexer *lexer, const char *line, uint32_t indent);
void lexer_end_python(Lexer *lexer);
