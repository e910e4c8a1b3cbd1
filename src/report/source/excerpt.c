// The lines come from source.h, and get their indentation back.
#include "report/source/excerpt.h"

#include "report/phrase.h"
#include "report/source/source.h"

enum { LINES_AROUND = 3, DEEPEST_INDENT = 120, LONGEST_LINE = 400 };

const char *excerpt_shortened(const char *line, size_t bytes)
{
    if (strnlen(line, bytes + 1) <= bytes)
        return line;
    while (bytes && (line[bytes] & 0xc0) == 0x80) // within a character
        bytes--;
    return phrase("%.*s ...", (int)bytes, line);
}

const char *excerpt_line(Point point)
{
    const char *text = source_line(point);
    if (!text)
        return NULL;
    return phrase("%*s%s", *text ? MIN(source_indent(point), DEEPEST_INDENT) : 0, "",
                  excerpt_shortened(text, LONGEST_LINE));
}

Excerpt excerpt_around(Point point)
{
    if (!source_line(point))
        return (Excerpt){0};
    Excerpt excerpt = {point.line > LINES_AROUND ? point.line - LINES_AROUND : 1, NULL};
    Point at = {.file = point.file, .line = excerpt.first_line};
    for (; at.line <= point.line + LINES_AROUND && source_line(at); at.line++)
        arrput(excerpt.lines, excerpt_line(at));
    return excerpt;
}
