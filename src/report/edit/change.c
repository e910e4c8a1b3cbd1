// Widens edits to the lines that they touch, and drops the lines that come out the same.
#include "report/edit/change.h"

#include "report/edit/apply.h"
#include "report/edit/layout.h"
#include "report/phrase.h"
#include "report/source/excerpt.h"

enum { TAB_WIDTH = 4, LONGEST_LINE = 400 };

static uint32_t line_begin(SourceText text, uint32_t offset, LineRule rule)
{
    if (rule == LINES_OF_COMPILER)
        return layout_line_begin(text, offset);
    const char *newline = memrchr(text.bytes, '\n', offset);
    return newline ? newline + 1 - text.bytes : 0;
}

static uint32_t next_line(SourceText text, uint32_t offset, LineRule rule)
{
    if (rule == LINES_OF_COMPILER)
        return layout_next_line(text, offset);
    const char *newline = memchr(text.bytes + offset, '\n', text.size - offset);
    return newline ? newline + 1 - text.bytes : text.size;
}

static const char *slice(SourceText text, uint32_t begin, uint32_t end)
{
    return phrase("%.*s", (int)(end - begin), text.bytes + begin);
}

const char **change_split(const char *text, LineRule rule)
{
    SourceText whole = {.bytes = text, .size = strlen(text)};
    const char **lines = NULL;
    for (uint32_t at = 0; at < whole.size; at = next_line(whole, at, rule))
        arrput(lines, slice(whole, at, next_line(whole, at, rule)));
    return lines;
}

// The bytes [begin, end) are whole lines, and become `replacement`.
static Change change_at(SourceText text, uint32_t begin, uint32_t end, const char *replacement,
                        LineRule rule)
{
    const char **old = change_split(slice(text, begin, end), rule);
    const char **new = change_split(replacement, rule);
    while (arrlen(old) && arrlen(new) && strcmp(arrlast(old), arrlast(new)) == 0) {
        end -= strlen(arrpop(old));
        arrpop(new);
    }
    while (arrlen(old) && arrlen(new) && strcmp(old[0], new[0]) == 0) {
        begin += strlen(old[0]);
        arrdel(old, 0);
        arrdel(new, 0);
    }
    Change change = {text.path, .line = 1, .old = slice(text, begin, end), .new = ""};
    FOR_EACH (line, new)
        change.new = phrase("%s%s", change.new, *line);
    uint32_t above = 0;
    for (uint32_t at = line_begin(text, 0, rule); at < begin; at = next_line(text, at, rule)) {
        above = at;
        change.line++;
    }
    change.above = change.line > 1 ? slice(text, above, begin) : NULL;
    change.below = end < text.size ? slice(text, end, next_line(text, end, rule)) : NULL;
    arrfree(old);
    arrfree(new);
    return change;
}

Change *changes_of(const Edit *edits, LineRule rule)
{
    Change *changes = NULL;
    Edit *sorted = edits_in_order(edits);
    for (size_t first = 0, next = 0; first < arrlenu(sorted); first = next) {
        SourceText text = edit_source(&sorted[first]);
        uint32_t begin = line_begin(text, sorted[first].begin, rule), end;
        do
            end = next_line(text, sorted[next++].end, rule);
        while (next < arrlenu(sorted) && strcmp(sorted[next].file, text.path) == 0 &&
               line_begin(text, sorted[next].begin, rule) < MAX(end, begin + 1));
        const char *replacement = edits_applied(sorted + first, next - first, begin, end);
        Change change = change_at(text, begin, end, replacement, rule);
        if (*change.old || *change.new)
            arrput(changes, change);
    }
    arrfree(sorted);
    return changes;
}

// --- As they are shown

static void show(ShownLine **shown, char sign, Point at, const char *text)
{
    const char **lines = change_split(text ?: "", LINES_OF_COMPILER);
    FOR_EACH (line, lines) {
        int indent = 0;
        const char *code = *line;
        for (; *code == ' ' || *code == '\t'; code++)
            indent += *code == ' ' ? 1 : TAB_WIDTH - indent % TAB_WIDTH;
        code = phrase_utf8(phrase("%.*s", (int)strcspn(code, "\r\n"), code));
        code = phrase("%*s%s", *code ? MIN(indent, LONGEST_LINE) : 0, "",
                      excerpt_shortened(code, LONGEST_LINE));
        arrput(*shown, ((ShownLine){sign, at, .text = code}));
        at.line++;
    }
    arrfree(lines);
}

static uint32_t count_lines(const char *text)
{
    const char **lines = change_split(text, LINES_OF_COMPILER);
    uint32_t count = arrlenu(lines);
    arrfree(lines);
    return count;
}

static void remove_common_indent(ShownLine *shown)
{
    size_t common = LONGEST_LINE;
    FOR_EACH (line, shown)
        common = *line->text ? MIN(common, strspn(line->text, " ")) : common;
    FOR_EACH (line, shown)
        line->text += *line->text ? common : 0;
}

ShownLine *changes_shown(const Change *changes)
{
    ShownLine *shown = NULL;
    uint32_t next = 0, shift = 0; // the old number after the last line shown; new less old
    FOR_EACH (change, changes) {
        bool is_same_file = change > changes && strcmp(change[-1].file, change->file) == 0;
        if (!is_same_file)
            next = shift = 0;
        Point at = {.file = change->file, .line = change->line + shift};
        size_t first = arrlenu(shown);
        // Lines that are only added need their neighbours, to show where they go.
        bool shows_above =
            change->above && next < change->line && (!*change->old || next + 1 == change->line);
        if (shows_above)
            show(&shown, ' ', (Point){at.file, NULL, at.line - 1}, change->above);
        show(&shown, '-', (Point){at.file, NULL, change->line}, change->old);
        show(&shown, '+', at, change->new);
        if (first && first < arrlenu(shown))
            shown[first].skips = !is_same_file || next + shows_above < change->line;
        next = change->line + count_lines(change->old);
        shift += count_lines(change->new) - count_lines(change->old);
        bool is_next_changed = change + 1 < change_end && change[1].line == next &&
                               strcmp(change[1].file, change->file) == 0;
        if (!*change->old && change->below && !is_next_changed)
            show(&shown, ' ', (Point){at.file, NULL, next++ + shift}, change->below);
    }
    remove_common_indent(shown);
    return shown;
}
