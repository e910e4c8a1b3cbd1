// Reads lines and indentation from a file's bytes, which may be in any encoding that extends ASCII.
#include "report/edit/layout.h"

#include "report/phrase.h"

static bool is_newline(char c)
{
    return c == '\n' || c == '\r';
}

uint32_t layout_line_begin(SourceText text, uint32_t offset)
{
    uint32_t first = starts_with(text.bytes, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    while (offset > first && !is_newline(text.bytes[offset - 1]))
        offset--;
    return MAX(offset, first);
}

uint32_t layout_line_end(SourceText text, uint32_t offset)
{
    while (offset < text.size && !is_newline(text.bytes[offset]))
        offset++;
    return offset;
}

uint32_t layout_next_line(SourceText text, uint32_t offset)
{
    uint32_t end = layout_line_end(text, offset);
    return end + (end < text.size) + starts_with(text.bytes + end, "\r\n");
}

const char *layout_newline(SourceText text, uint32_t offset)
{
    uint32_t end = layout_line_end(text, offset);
    const char *at = text.bytes + (end < text.size ? end : layout_line_end(text, 0));
    return starts_with(at, "\r\n") ? "\r\n" : *at == '\r' ? "\r" : "\n";
}

const char *layout_indent(SourceText text, uint32_t offset)
{
    const char *line = text.bytes + layout_line_begin(text, offset);
    return phrase("%.*s", (int)strspn(line, " \t"), line);
}

const char *layout_indent_step(const Statement *statement)
{
    SourceText text = source_text(statement->span.source);
    const Statement *inner = statement->children ? statement->children[0] : statement;
    for (; inner->parent; inner = inner->parent) {
        const char *own = layout_indent(text, inner->span.begin->offset);
        const char *outer = layout_indent(text, inner->parent->span.begin->offset);
        if (starts_with(own, outer) && own[strlen(outer)])
            return own + strlen(outer);
    }
    return "    ";
}

bool layout_begins_line(SourceText text, const Token *token)
{
    uint32_t begin = layout_line_begin(text, token->offset);
    return begin + strspn(text.bytes + begin, " \t") >= token->offset;
}

bool layout_ends_line(SourceText text, const Token *token)
{
    const char *end = text.bytes + layout_line_end(text, token_end(token));
    const char *rest = text.bytes + token_end(token);
    for (;;) {
        rest += strspn(rest, " \t");
        const char *closing = starts_with(rest, "/*") ? strstr(rest + 2, "*/") : NULL;
        if (!closing || closing >= end)
            break;
        rest = closing + 2;
    }
    // A comment that holds the end of a Python string, or ends with a backslash, ends elsewhere.
    bool is_comment = starts_with(rest, token->is_python ? "#" : "//") && end[-1] != '\\' &&
                      !(token->string && (memmem(rest, end - rest, "\"\"\"", 3) ||
                                          memmem(rest, end - rest, "'''", 3)));
    return rest == end || is_comment;
}
