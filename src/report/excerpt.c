// The text comes from source.h, which has no use for indentation, so that is measured here.
#include "report/excerpt.h"

#include "report/phrase.h"
#include "report/source.h"

enum { LINES_AROUND = 3, TAB_WIDTH = 4, DEEPEST_INDENT = 120, LONGEST_LINE = 400 };

static int *measure_indents(const char *path)
{
    int *indents = NULL;
    size_t size = 0;
    char *text = read_file(path, &size);
    for (const char *at = text; at; at = memchr(at, '\n', size - (size_t)(at - text))) {
        at += arrlen(indents) > 0; // past the end of the line before
        int indent = 0;
        for (; (*at == ' ' || *at == '\t') && indent < DEEPEST_INDENT; at++)
            indent += *at == ' ' ? 1 : TAB_WIDTH - indent % TAB_WIDTH;
        arrput(indents, indent);
    }
    free(text);
    return indents;
}

static int indent_of(Point point)
{
    static struct {
        const char *key;
        int *value;
    } * files;
    if (shgeti(files, point.file) < 0)
        shput(files, point.file, measure_indents(point.file));
    const int *indents = shget(files, point.file);
    return point.line <= arrlenu(indents) ? indents[point.line - 1] : 0;
}

const char *excerpt_shortened(const char *line, size_t bytes)
{
    if (strnlen(line, bytes + 1) <= bytes)
        return line;
    while (bytes && (line[bytes] & 0xc0) == 0x80) // within a character
        bytes--;
    return phrase("%.*s ...", (int)bytes, line);
}

Excerpt excerpt_around(Point point)
{
    if (!source_line(point))
        return (Excerpt){0};
    Excerpt excerpt = {point.line > LINES_AROUND ? point.line - LINES_AROUND : 1, NULL};
    Point at = {.file = point.file, .line = excerpt.first_line};
    for (const char *text; at.line <= point.line + LINES_AROUND && (text = source_line(at));
         at.line++)
        arrput(excerpt.lines, phrase("%*s%s", *text ? indent_of(at) : 0, "",
                                     excerpt_shortened(text, LONGEST_LINE)));
    return excerpt;
}
