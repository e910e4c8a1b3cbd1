// Reads and tokenises source files. There is no preprocessor: both arms of an #if are kept, and
// macros are only remembered. That is enough for names, which never decide a verdict.
#include "report/source/source.h"

#include "report/phrase.h"
#include "report/source/lexer.h"

#include <ctype.h>

enum { TAB_WIDTH = 4 };

static const Token boundary = {.text = ""};

static bool is_word_byte(char c)
{
    return isalnum((uint8_t)c) || c == '_' || (uint8_t)c >= 0x80;
}

static size_t literal_length(const char *text)
{
    size_t length = 1;
    while (text[length] && text[length] != text[0])
        length += text[length] == '\\' && text[length + 1] ? 2 : 1;
    return length + (text[length] != '\0');
}

size_t lexer_token_length(const char *text)
{
    static const char *const operators[] = {
        "<<<", ">>>", "<<=", ">>=", "<<", "<=", ">=", "==", "!=", "&&", "||", "++",
        "--",  "->",  "::",  "+=",  "-=", "*=", "/=", "%=", "&=", "|=", "^=",
    };
    if (*text == '"' || *text == '\'')
        return literal_length(text);
    size_t length = 0;
    bool is_number = isdigit((uint8_t)*text);
    while (is_word_byte(text[length]) || (is_number && text[length] && strchr(".'", text[length])))
        length++;
    for (size_t i = 0; !length && i < COUNT_OF(operators); i++)
        if (starts_with(text, operators[i]))
            length = strlen(operators[i]);
    return MAX(length, 1);
}

static const char *skip_blanks_and_comments(Lexer *lexer, const char *text)
{
    while (*text) {
        if (starts_with(text, lexer->in_comment ? "*/" : "/*")) {
            lexer->in_comment = !lexer->in_comment;
            text += 2;
        } else if (lexer->in_comment || isspace((uint8_t)*text) || *text == '\\') {
            text++;
        } else {
            return starts_with(text, "//") ? "" : text;
        }
    }
    return text;
}

static void begin_directive(Lexer *lexer, const char *name)
{
    name += strspn(name, " \t");
    lexer->in_directive = true;
    Branch **branches = &lexer->source->branches, current = (*branches)[lexer->branch];
    uint32_t next = arrlenu(*branches);
    if (starts_with(name, "if")) {
        lexer->conditions++;
        arrput(*branches, ((Branch){lexer->branch, next, phrase("%s", name)}));
        lexer->branch = next;
    } else if (starts_with(name, "el") && lexer->conditions) {
        arrput(*branches, ((Branch){current.parent, current.first, phrase("%s", name)}));
        lexer->branch = next;
    } else if (starts_with(name, "endif") && lexer->conditions) {
        lexer->conditions--;
        lexer->branch = current.parent;
    }
}

void lexer_add_c(Lexer *lexer, const char *line, uint32_t offset)
{
    Source *source = lexer->source;
    if (*line == '#' && !lexer->in_comment)
        begin_directive(lexer, line + 1);
    Token **tokens = lexer->in_directive ? &source->directives : &source->code;
    for (const char *rest = line, *start; *(start = skip_blanks_and_comments(lexer, rest));) {
        size_t length = lexer_token_length(start);
        Token token = {
            .text = phrase_utf8(phrase("%.*s", (int)length, start)),
            .line = arrlenu(source->lines),
            .conditions = lexer->conditions,
            .spaced = start != rest || start == line,
            .offset = offset + (start - line),
            .size = length,
            .branch = lexer->branch,
            .string = lexer->quotes ? arrlenu(source->strings) : 0,
        };
        arrput(*tokens, token);
        rest = start + length;
    }
    if (lexer->in_directive && !ends_with(line, "\\")) {
        arrput(source->directives, boundary);
        lexer->in_directive = false;
    }
}

// In place, so that each byte keeps its offset.
static const char *tidy_line(char *line)
{
    if (starts_with(line, BYTE_ORDER_MARK))
        line += strlen(BYTE_ORDER_MARK);
    for (char *tab = line; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    line += strspn(line, " ");
    int length = (int)strlen(line);
    while (length > 0 && isspace((uint8_t)line[length - 1]))
        length--;
    line[length] = '\0';
    return line;
}

char *take_line(char **rest, const char *end)
{
    char *line = *rest, *at = line;
    while (at < end && *at != '\n' && *at != '\r')
        at++;
    *rest = at < end ? at + 1 + starts_with(at, "\r\n") : at;
    *at = '\0';
    return line;
}

static int measure_indent(const char *line)
{
    int indent = 0;
    for (; *line == ' ' || *line == '\t'; line++)
        indent += *line == ' ' ? 1 : TAB_WIDTH - indent % TAB_WIDTH;
    return indent;
}

static const char *copies;

void source_find_copies_in(const char *folder)
{
    copies = folder;
}

static Source *read_source(const char *path)
{
    Source *source = NEW(Source);
    arrput(source->code, boundary);
    arrput(source->directives, boundary);

    size_t size = 0;
    char *text = read_file(path, &size);
    text = text ?: copies ? read_file(phrase("%s%s", copies, path), &size) : NULL;
    source->text = (SourceText){path, text ? must_copy(text, size + 1) : "", size};
    arrput(source->branches, (Branch){.directive = ""});
    Lexer lexer = {.source = source};
    bool is_python = point_is_python((Point){.file = path});
    for (char *rest = text; text && rest < text + size;) {
        char *line = take_line(&rest, text + size);
        arrput(source->indents, measure_indent(line));
        lexer.line = tidy_line(line);
        lexer.line_offset = lexer.line - text;
        arrput(source->lines, phrase_utf8(phrase("%s", lexer.line)));
        if (is_python)
            lexer_add_python(&lexer, strspn(line, " "));
        else
            lexer_add_c(&lexer, lexer.line, lexer.line_offset);
    }
    lexer_end_python(&lexer);
    free(text);
    arrput(source->code, boundary);
    arrput(source->directives, boundary);
    return source;
}

static const Source *open_source(const char *path)
{
    static struct {
        const char *key;
        Source *value;
    } * sources;
    path = path ?: "";
    if (shgeti(sources, path) < 0)
        shput(sources, path, read_source(path));
    return shget(sources, path);
}

const char *source_line(Point point)
{
    const Source *source = open_source(point.file);
    return point.line - 1 < arrlenu(source->lines) ? source->lines[point.line - 1] : NULL;
}

int source_indent(Point point)
{
    const Source *source = open_source(point.file);
    return point.line - 1 < arrlenu(source->indents) ? source->indents[point.line - 1] : 0;
}

Span source_whole(const Source *source)
{
    return (Span){source, source->code + 1, &arrlast(source->code)};
}

Span source_tokens(const char *file)
{
    return source_whole(open_source(file));
}

Span source_line_tokens(Point point)
{
    Span span = source_tokens(point.file);
    while (*span.begin->text && span.begin->line < point.line)
        span.begin++;
    span.end = span.begin;
    while (*span.end->text && span.end->line == point.line)
        span.end++;
    return span;
}

Span source_directives(const Source *source)
{
    return (Span){source, source->directives + 1, &arrlast(source->directives)};
}

SourceText source_text(const Source *source)
{
    return source->text;
}

Span source_macro(const Source *source, const char *name)
{
    FOR_EACH (token, source->directives) {
        if (!token_is(token, "define") || !token_is(token + 1, name) || !token[2].spaced)
            continue;
        Span body = {source, token + 2, token + 2};
        while (*body.end->text)
            body.end++;
        return body;
    }
    return (Span){.source = source};
}

bool token_is_name(const Token *token)
{
    return is_word_byte(*token->text) && !isdigit((uint8_t)*token->text);
}

bool word_is_any(const char *word, const char *words)
{
    size_t length = strlen(word);
    for (const char *at = words; length && (at = strstr(at, word)); at++)
        if ((at == words || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0'))
            return true;
    return false;
}

const Token *token_closing(const Token *opening)
{
    const Token *token = opening;
    for (int depth = 0; *token->text; token++) {
        depth += token_is_any(token, "( [ {") - token_is_any(token, ") ] }");
        if (depth == 0)
            break;
    }
    return token;
}

const Token *token_expression_end(const Token *token)
{
    while (*token->text && !token_is_any(token, ", ; ) ] }")) {
        token = token_is_any(token, "( [ {") ? token_closing(token) : token;
        token += *token->text != '\0';
    }
    return token;
}

const char *span_text(Span span)
{
    if (span_is_empty(span))
        return NULL;
    const char *text = span.begin->text;
    for (const Token *token = span.begin + 1; token < span.end; token++)
        text = phrase("%s%s%s", text, token->spaced ? " " : "", token->text);
    return text;
}

const Token *span_find(Span span, const char *words)
{
    for (const Token *token = span.begin; token < span.end; token++)
        if (token_is_any(token, words))
            return token;
    return NULL;
}

Span span_find_tokens(Span span, Span wanted)
{
    ptrdiff_t length = wanted.end - wanted.begin;
    for (const Token *token = span.begin; token + length <= span.end; token++) {
        ptrdiff_t same = 0;
        while (same < length && token_is(token + same, wanted.begin[same].text))
            same++;
        if (same == length)
            return span_part(span, token, token + length);
    }
    return (Span){0};
}
