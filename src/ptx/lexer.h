// The PTX lexer, and the error exit of a parse.
#pragma once

#include "base/base.h"
#include "ptx/limit.h"

#include <setjmp.h>

typedef enum {
    TOKEN_END,
    TOKEN_WORD,      // a name or an opcode, with its dots: %tid.x, ld.shared::cta.u32
    TOKEN_DIRECTIVE, // one word with a leading dot: .reg
    TOKEN_INTEGER,
    TOKEN_FLOAT32,
    TOKEN_FLOAT64,
    TOKEN_STRING, // with its quotes
    TOKEN_MARK,   // punctuation or an operator
} TokenKind;

typedef struct {
    TokenKind kind;
    const char *text;
    uint32_t length;
    uint64_t bits; // of a number
} Token;

typedef struct {
    const char *start, *at, *end;
    Token token; // the current token
    jmp_buf failed;
    char *error;
} Lexer;

// Returns the current token, and moves to the next.
Token lexer_next(Lexer *lexer);

// Sets `error` to a message that quotes the current line, and jumps to `failed`.
_Noreturn void lexer_fail(Lexer *lexer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline bool token_is(Token token, const char *text)
{
    return token.length == strlen(text) && memcmp(token.text, text, token.length) == 0;
}

static inline bool lexer_accept(Lexer *lexer, const char *text)
{
    if (!token_is(lexer->token, text))
        return false;
    lexer_next(lexer);
    return true;
}

void lexer_expect(Lexer *lexer, const char *text);
Token lexer_expect_kind(Lexer *lexer, TokenKind kind);
uint32_t lexer_expect_uint32(Lexer *lexer);

// The value of a constant expression, as a token of one of the three kinds of number.
Token lexer_constant(Lexer *lexer);
uint64_t lexer_integer(Lexer *lexer);
