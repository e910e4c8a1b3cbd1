// Python as tokens that read like C, so that the same patterns find its statements: blocks get
// braces, conditions parentheses, statements semicolons, and an assignment to a name a type. A
// triple-quoted string is taken to be a kernel in CUDA C.
#include "report/phrase.h"
#include "report/source/lexer.h"

enum { QUOTES_LENGTH = 3 };

static uint32_t offset_of(const Lexer *lexer, const char *text)
{
    return lexer->line_offset + (text - lexer->line);
}

// The token stands for `size` bytes after the last one, and for none if the file does not have it.
static void add(Lexer *lexer, const char *text, bool spaced, uint32_t size)
{
    Source *source = lexer->source;
    arrput(source->code, ((Token){text, arrlenu(source->lines), 0, spaced, .is_python = true,
                                  .offset = lexer->last_end, .size = size}));
    lexer->last_end += size;
}

static void close_blocks(Lexer *lexer, uint32_t indent)
{
    Token **code = &lexer->source->code;
    for (; arrlen(lexer->indents) && arrlast(lexer->indents) >= indent; arrpop(lexer->indents)) {
        Token brace = {"}", arrlast(*code).line, .is_python = true, .offset = lexer->last_end};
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
    lexer->last_end = offset_of(lexer, text);
    if (after[0] == '=' && after[1] != '=')
        add(lexer, "auto", true, 0);
}

static void end_statement(Lexer *lexer)
{
    Token **code = &lexer->source->code;
    bool opens_block = token_is(&arrlast(*code), ":");
    if (opens_block) {
        lexer->last_end = arrpop(*code).offset;
        arrput(lexer->indents, lexer->indent);
    }
    if (lexer->in_condition)
        add(lexer, ")", false, 0);
    add(lexer, opens_block ? "{" : ";", false, opens_block);
    lexer->in_statement = lexer->in_header = lexer->in_condition = false;
}

// Returns what follows the string on this line.
static const char *add_string(Lexer *lexer, const char *text)
{
    const char *end = strstr(text, lexer->quotes);
    lexer_add_c(lexer, end ? phrase("%.*s", (int)(end - text), text) : text,
                offset_of(lexer, text));
    if (!end)
        return "";
    arrlast(lexer->source->strings).end = offset_of(lexer, end);
    lexer->last_end = offset_of(lexer, end) + QUOTES_LENGTH;
    lexer->branch = lexer->conditions = 0;
    lexer->quotes = NULL;
    lexer->in_comment = lexer->in_directive = false;
    return end + QUOTES_LENGTH;
}

static const char *add_token(Lexer *lexer, const char *text, bool spaced, bool is_first)
{
    Source *source = lexer->source;
    lexer->last_end = offset_of(lexer, text);
    if (starts_with(text, "\"\"\"") || starts_with(text, "'''")) {
        lexer->quotes = phrase("%.*s", QUOTES_LENGTH, text);
        add(lexer, ";", false, QUOTES_LENGTH);
        arrput(source->strings, ((PythonString){lexer->last_end, source->text.size}));
        arrlast(source->code).string = arrlenu(source->strings);
        return text + QUOTES_LENGTH;
    }
    size_t length =
        starts_with(text, "//") || starts_with(text, "**") ? 2 : lexer_token_length(text);
    const char *word = phrase_utf8(phrase("%.*s", (int)length, text));
    add(lexer, word, spaced, length);
    lexer->brackets += word_is_any(word, "( [ {");
    lexer->brackets -= lexer->brackets && word_is_any(word, ") ] }");
    if (is_first && word_is_any(word, "if elif while for")) {
        add(lexer, "(", true, 0);
        lexer->in_condition = true;
    }
    lexer->in_header |=
        is_first && word_is_any(word, "if elif else while for def with try except finally");
    return text + length;
}

void lexer_add_python(Lexer *lexer, uint32_t indent)
{
    const char *line = lexer->line;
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
        if (lexer->in_header && !lexer->brackets && *text == ':' && *rest != '=') {
            end_statement(lexer);
            indent = lexer->indent + 1; // of a body on the same line
        }
    }
    if (lexer->in_statement && !lexer->quotes && !lexer->brackets && !ends_with(line, "\\"))
        end_statement(lexer);
}

void lexer_end_python(Lexer *lexer)
{
    close_blocks(lexer, 0);
    arrfree(lexer->indents);
}

bool source_string_takes(const Source *source, uint32_t string, const char *text)
{
    PythonString range = source->strings[string - 1];
    const char *bytes = source->text.bytes;
    const char *code = phrase("%.*s", (int)(range.end - range.begin), bytes + range.begin);
    const char *after = bytes + MIN(range.end + QUOTES_LENGTH, source->text.size);
    after += strspn(after, " \t\r\n\\");
    for (uint32_t at = range.begin - QUOTES_LENGTH; at && strchr("rRfF", bytes[at - 1]); at--)
        if (bytes[at - 1] == 'f' || bytes[at - 1] == 'F')
            return false;
    // A template for str.format doubles the braces of its functions.
    bool is_template = starts_with(after, ".format") || strstr(code, ") {{") ||
                       strstr(code, "){{") || strstr(code, "\n{{");
    bool is_percent_safe =
        !strchr(text, '%') || (*after != '%' && !strstr(code, "%(") && !strstr(code, "%%"));
    return !is_template && is_percent_safe && !strpbrk(text, "\\\"'$");
}
