// Splits PTX into tokens, and evaluates its constant expressions.
#include "ptx/lexer.h"

#include <errno.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>

enum { LONGEST_QUOTE = 80, LONGEST_PROBLEM = 128 };

void lexer_fail(Lexer *lexer, const char *format, ...)
{
    char problem[LONGEST_PROBLEM];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);

    const char *line = lexer->start;
    uint32_t number = 1;
    for (const char *at = lexer->start; at < lexer->token.text; at++)
        if (*at == '\n') {
            line = at + 1;
            number++;
        }
    const char *end = line;
    while (end < lexer->end && !strchr("\r\n", *end) && end - line < LONGEST_QUOTE)
        end++;
    lexer->error =
        must_format("line %u of the PTX: %s: %.*s", number, problem, (int)(end - line), line);
    longjmp(lexer->failed, 1);
}

static char peek(const Lexer *lexer, ptrdiff_t ahead)
{
    return lexer->end - lexer->at > ahead ? lexer->at[ahead] : '\0';
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
    return ((c | ' ') >= 'a' && (c | ' ') <= 'z') || c == '_' || c == '$';
}

static void skip_past(Lexer *lexer, const char *closer)
{
    const char *found = memmem(lexer->at, lexer->end - lexer->at, closer, strlen(closer));
    lexer->at = found ? found + strlen(closer) : lexer->end;
}

static void skip_blanks(Lexer *lexer)
{
    while (lexer->at < lexer->end) {
        if ((unsigned char)*lexer->at <= ' ')
            lexer->at++;
        else if ((*lexer->at == '/' && peek(lexer, 1) == '/') || *lexer->at == '#')
            skip_past(lexer, "\n");
        else if (*lexer->at == '/' && peek(lexer, 1) == '*')
            lexer->at += 2, skip_past(lexer, "*/");
        else
            return;
    }
}

static void scan_word(Lexer *lexer, bool with_dots)
{
    for (lexer->at++;; lexer->at++) {
        char c = peek(lexer, 0);
        if (c == ':' && peek(lexer, 1) == ':')
            lexer->at++;
        else if (!is_letter(c) && !is_digit(c) && !(c == '.' && with_dots))
            return;
    }
}

// The checked program may have chosen a locale that writes a decimal comma.
static double decimal(const char *digits, char **end)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    double value = strtod_l(digits, end, plain);
    freelocale(plain);
    return value;
}

static uint64_t integer(Lexer *lexer, const char *digits, char **end, int base)
{
    errno = 0;
    uint64_t value = strtoull(digits, end, base);
    if (errno == ERANGE)
        lexer_fail(lexer, "a number does not fit in 64 bits");
    return value;
}

static void scan_number(Lexer *lexer)
{
    char digits[LONGEST_NUMBER + 1] = "", *end = NULL;
    size_t length = 0;
    for (char c = 0; (c = peek(lexer, (ptrdiff_t)length)); length++) {
        bool is_sign = (c == '+' || c == '-') && length && (digits[length - 1] | ' ') == 'e';
        if (!is_digit(c) && !is_letter(c) && c != '.' && !is_sign)
            break;
        if (length == LONGEST_NUMBER)
            lexer_fail(lexer, "a number has more than %d characters", LONGEST_NUMBER);
        digits[length] = c;
    }

    Token *token = &lexer->token;
    int prefix = digits[0] == '0' ? digits[1] | ' ' : 0;
    token->kind = prefix == 'f' ? TOKEN_FLOAT32 : prefix == 'd' ? TOKEN_FLOAT64 : TOKEN_INTEGER;
    if (prefix == 'f' || prefix == 'd' || prefix == 'x' || prefix == 'b') {
        token->bits = integer(lexer, digits + 2, &end, prefix == 'b' ? 2 : 16);
    } else if (strpbrk(digits, ".eE")) {
        double value = decimal(digits, &end);
        memcpy(&token->bits, &value, sizeof value);
        token->kind = TOKEN_FLOAT64;
    } else {
        token->bits = integer(lexer, digits, &end, 0);
    }
    lexer->at += end - digits + (*end == 'U');
}

static void scan_string(Lexer *lexer)
{
    for (lexer->at++; peek(lexer, 0) != '"'; lexer->at += peek(lexer, 0) == '\\' ? 2 : 1)
        if (lexer->end - lexer->at < 2)
            lexer_fail(lexer, "a string does not end");
    lexer->at++;
}

static void scan_mark(Lexer *lexer)
{
    char first = peek(lexer, 0), second = peek(lexer, 1);
    bool is_doubled = first == second && strchr("<>&|", first);
    lexer->at += is_doubled || (second == '=' && strchr("<>=!", first)) ? 2 : 1;
}

Token lexer_next(Lexer *lexer)
{
    Token current = lexer->token, *next = &lexer->token;
    skip_blanks(lexer);
    *next = (Token){.text = lexer->at};

    char c = peek(lexer, 0), second = peek(lexer, 1);
    if (lexer->at == lexer->end) {
        next->kind = TOKEN_END;
    } else if (is_digit(c) || (c == '.' && is_digit(second))) {
        scan_number(lexer);
    } else if (is_letter(c) || (c == '%' && (is_letter(second) || is_digit(second)))) {
        next->kind = TOKEN_WORD;
        scan_word(lexer, true);
    } else if (c == '.') {
        next->kind = TOKEN_DIRECTIVE;
        scan_word(lexer, false);
    } else if (c == '"') {
        next->kind = TOKEN_STRING;
        scan_string(lexer);
    } else {
        next->kind = TOKEN_MARK;
        scan_mark(lexer);
    }
    next->length = (uint32_t)(lexer->at - next->text);
    return current;
}

void lexer_expect(Lexer *lexer, const char *text)
{
    if (!lexer_accept(lexer, text))
        lexer_fail(lexer, "expected %s", text);
}

Token lexer_expect_kind(Lexer *lexer, TokenKind kind)
{
    if (lexer->token.kind != kind)
        lexer_fail(lexer, kind == TOKEN_WORD      ? "expected a name"
                          : kind == TOKEN_INTEGER ? "expected a number"
                                                  : "unexpected text");
    return lexer_next(lexer);
}

uint32_t lexer_expect_uint32(Lexer *lexer)
{
    if (lexer->token.kind == TOKEN_INTEGER && lexer->token.bits > UINT32_MAX)
        lexer_fail(lexer, "a number does not fit in 32 bits");
    return (uint32_t)lexer_expect_kind(lexer, TOKEN_INTEGER).bits;
}

// --- Constant expressions, with C's precedence

// clang-format off
#define OPERATORS(X) \
    X("*", 10, a * b) X("/", 10, b ? a / b : 0) X("%", 10, b ? a % b : 0) \
    X("+", 9, a + b) X("-", 9, a - b) X("<<", 8, (uint64_t)a << (b & 63)) X(">>", 8, a >> (b & 63)) \
    X("<", 7, a < b) X(">", 7, a > b) X("<=", 7, a <= b) X(">=", 7, a >= b) \
    X("==", 6, a == b) X("!=", 6, a != b) X("&", 5, a & b) X("^", 4, a ^ b) X("|", 3, a | b) \
    X("&&", 2, a && b) X("||", 1, a || b)
// clang-format on

static int precedence_of(Token token)
{
    if (token.kind != TOKEN_MARK || strchr(",;)]}", *token.text))
        return 0;
#define X(text, precedence, value) \
    if (token_is(token, text))     \
        return precedence;
    OPERATORS(X)
#undef X
    return 0;
}

// In 128 bits, so that nothing overflows.
static uint64_t apply(Token mark, __int128 a, __int128 b)
{
#define X(text, precedence, value) \
    if (token_is(mark, text))      \
        return (uint64_t)(value);
    OPERATORS(X)
#undef X
    return 0;
}

static Token conditional(Lexer *lexer, int depth);

static Token unary(Lexer *lexer, int depth)
{
    if (depth > DEEPEST_EXPRESSION)
        lexer_fail(lexer, "an expression is nested more than %d deep", DEEPEST_EXPRESSION);
    TokenKind kind = lexer->token.kind;
    if (kind == TOKEN_INTEGER || kind == TOKEN_FLOAT32 || kind == TOKEN_FLOAT64)
        return lexer_next(lexer);
    if (lexer_accept(lexer, "WARP_SZ"))
        return (Token){.kind = TOKEN_INTEGER, .bits = 32};
    if (lexer_accept(lexer, "(")) {
        bool is_cast = lexer_accept(lexer, ".s64") || lexer_accept(lexer, ".u64");
        Token inner = is_cast ? (Token){0} : conditional(lexer, depth + 1);
        lexer_expect(lexer, ")");
        return is_cast ? unary(lexer, depth + 1) : inner;
    }
    if (kind != TOKEN_MARK || !strchr("+-!~", *lexer->token.text))
        lexer_fail(lexer, "expected a number");

    char sign = *lexer_next(lexer).text;
    Token value = unary(lexer, depth + 1);
    if (sign == '-' && value.kind != TOKEN_INTEGER)
        value.bits ^= 1ULL << (value.kind == TOKEN_FLOAT32 ? 31 : 63);
    else if (sign != '+')
        value.bits = sign == '-' ? -value.bits : sign == '~' ? ~value.bits : !value.bits;
    return value;
}

static Token binary(Lexer *lexer, int weakest, int depth)
{
    Token left = unary(lexer, depth);
    for (int precedence = 0; (precedence = precedence_of(lexer->token)) >= weakest;) {
        Token mark = lexer_next(lexer), right = binary(lexer, precedence + 1, depth + 1);
        if (left.kind != TOKEN_INTEGER || right.kind != TOKEN_INTEGER)
            lexer_fail(lexer, "arithmetic on floating-point constants is not supported");
        left.bits = apply(mark, (int64_t)left.bits, (int64_t)right.bits);
    }
    return left;
}

static Token conditional(Lexer *lexer, int depth)
{
    Token condition = binary(lexer, 1, depth);
    if (!lexer_accept(lexer, "?"))
        return condition;
    Token chosen = conditional(lexer, depth + 1);
    lexer_expect(lexer, ":");
    Token other = conditional(lexer, depth + 1);
    return condition.bits ? chosen : other;
}

Token lexer_constant(Lexer *lexer)
{
    return conditional(lexer, 0);
}

uint64_t lexer_integer(Lexer *lexer)
{
    Token value = lexer_constant(lexer);
    if (value.kind != TOKEN_INTEGER)
        lexer_fail(lexer, "expected an integer");
    return value.bits;
}
