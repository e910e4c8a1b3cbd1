// Python as tokens that read like C, so that the same patterns find its statements: blocks get
// braces, conditions parentheses, statements semicolons, and an assignment to a name a type. A
// triple-quoted string is taken to be a kernel in CUDA C.
#include "report/phrase.h"
#include "report/source/lexer.h"

enum { QUOTES_LENGTH = 3 };

static void add(Lexer *lexer, const char *text, bool spaced)
{
    Source *source = lexer->source;
    arrput(source->code, ((Token){text, arrlenu(source->lines), 0, spaced, .is_python = true}));
}

static void close_blocks(Lexer *lexer, uint32_t indent)
{
    Token **code = &lexer->source->code;
    for (; arrlen(lexer->indents) && arrlast(lexer->indents) >= indent; arrpop(lexer->indents)) {
        Token brace = {"}", arrlast(*code).line, .is_python = true};
        arrput(*code, brace);
    }
}

static void begin_statement(Lexer *lexer, const char *text, uint32_t indent)
{
    close_blocks(lexer, indent);
    lexer->in_statement = true;
    lexer->indent = indent;
    const char *after = text + lexer_token_length(text);
    after += strspn(after, " \t");
    if (after[0] == '=' && after[1] != '=')
        add(lexer, "auto", true);
}

static void end_statement(Lexer *lexer)
{
    Token **code = &lexer->source->code;
    bool opens_block = token_is(&arrlast(*code), ":");
    if (opens_block) {
        arrpop(*code);
        arrput(lexer->indents, lexer->indent);
    }
    if (lexer->in_condition)
        add(lexer, ")", false);
    add(lexer, opens_block ? "{" : ";", false);
    lexer->in_statement = lexer->in_condition = false;
}

// Returns what follows the string on this line.
static const char *add_string(Lexer *lexer, const char *text)
{
    const char *end = strstr(text, lexer->quotes);
    lexer_add_c(lexer, end ? phrase("%.*s", (int)(end - text), text) : text);
    if (!end)
        return "";
    lexer->quotes = NULL;
    lexer->in_comment = lexer->in_directive = false;
    return end + QUOTES_LENGTH;
}

static const char *add_token(Lexer *lexer, const char *text, bool spaced, bool is_first)
{
    if (starts_with(text, "\"\"\"") || starts_with(text, "'''")) {
        lexer->quotes = phrase("%.*s", QUOTES_LENGTH, text);
        add(lexer, ";", false);
        return text + QUOTES_LENGTH;
    }
    size_t length =
        starts_with(text, "//") || starts_with(text, "**") ? 2 : lexer_token_length(text);
    const char *word = phrase("%.*s", (int)length, text);
    add(lexer, word, spaced);
    lexer->brackets += word_is_any(word, "( [ {");
    lexer->brackets -= lexer->brackets && word_is_any(word, ") ] }");
    if (is_first && word_is_any(word, "if elif while for")) {
        add(lexer, "(", true);
        lexer->in_condition = true;
    }
    return text + length;
}

void lexer_add_python(Lexer *lexer, const char *line, uint32_t indent)
{
    for (const char *rest = line; *rest;) {
        if (lexer->quotes) {
            rest = add_string(lexer, rest);
            continue;
        }
        const char *text = rest + strspn(rest, " \t\\");
        if (!*text || *text == '#')
            break;
        bool is_first = !lexer->in_statement;
        if (is_first)
            begin_statement(lexer, text, indent);
        rest = add_token(lexer, text, text != rest || text == line, is_first);
    }
    if (lexer->in_statement && !lexer->quotes && !lexer->brackets && !ends_with(line, "\\"))
        end_statement(lexer);
}

void lexer_end_python(Lexer *lexer)
{
    close_blocks(lexer, 0);
    arrfree(lexer->indents);
}
