// A unified diff with no `diff --git` lines: with those, git would take its paths from the top of
// the repository, and not from the working directory. The bytes of the sources are copied as they
// are.
#include "report/format/patch.h"

#include "report/edit/apply.h"
#include "report/phrase.h"

#include <ctype.h>

enum { CONTEXT_LINES = 3 };

static const char *why_left_out(const ReportFinding *finding, const Edit *chosen)
{
    FOR_EACH (edit, finding->edits)
        if (path_is_cell(edit->file))
            return "a patch cannot change a notebook's cell";
    FOR_EACH (edit, finding->edits)
        if (*path_from_here(edit->file) == '/')
            return phrase("%s lies outside the working directory", phrase_utf8(edit->file));
    if (edits_overlap(finding->edits, chosen))
        return "an earlier finding's edit changes the same code. Apply that, and check again";
    return NULL;
}

static bool is_plain(const char *path)
{
    while (isalnum((uint8_t)*path) || (*path && strchr("/-._+", *path)))
        path++;
    return !*path;
}

static const char *for_shell(const char *path)
{
    const char *word = *path == '-' ? "./" : "";
    for (const char *at = path; *at; at++)
        word = *at == '\'' ? phrase("%s'\\''", word) : phrase("%s%c", word, *at);
    return is_plain(path) ? word : phrase("'%s'", word);
}

const char *patch_choose(Report *report, const char *path)
{
    size_t repaired = 0, tried = 0, all = arrlenu(report->findings);
    FOR_EACH (finding, report->findings) {
        if (!finding->edits)
            continue;
        const char *reason = why_left_out(finding, report->patch);
        if (reason) {
            arrput(finding->notes, phrase("its edit is not in the patch: %s", reason));
            continue;
        }
        FOR_EACH (edit, finding->edits)
            arrput(report->patch, *edit);
        repaired++;
        tried += finding->was_tried;
    }
    if (!repaired)
        return phrase("%s is empty: %s", path,
                      all ? "no finding has an edit that it can hold"
                          : "there is no finding to repair");
    const char *trials = tried == repaired ? "tried"
                         : tried           ? phrase("%zu tried", tried)
                                           : "not tried";
    return phrase("%s repairs %zu of %s (%s); apply it with: git apply %s", path, repaired,
                  phrase_count(all, "finding"), trials, for_shell(path));
}

static void put_name(FILE *file, const char *heading, char side, const char *path)
{
    const char *quote = is_plain(path) ? "" : "\"";
    fprintf(file, "%s %s%c/", heading, quote, side);
    for (const uint8_t *byte = (const uint8_t *)path; *byte; byte++)
        fprintf(file, *byte < ' ' || *byte > '~' || strchr("\"\\", *byte) ? "\\%03o" : "%c", *byte);
    fprintf(file, "%s\n", quote);
}

static void add_line(const char ***hunk, char sign, const char *line)
{
    const char *ending = ends_with(line, "\n") ? "" : "\n\\ No newline at end of file\n";
    arrput(*hunk, phrase("%c%s%s", sign, line, ending));
}

// Returns how many lines the text has.
static int add_lines(const char ***hunk, char sign, const char *text)
{
    const char **lines = change_split(text, LINES_OF_GIT);
    FOR_EACH (line, lines)
        add_line(hunk, sign, *line);
    int count = (int)arrlen(lines);
    arrfree(lines);
    return count;
}

// Takes the changes [first, end) of one file. A hunk goes on while their context would meet.
static void put_hunks(FILE *file, const Change *first, const Change *end)
{
    const char **lines =
        change_split(source_text(source_tokens(first->file).source).bytes, LINES_OF_GIT);
    int shift = 0;
    for (const Change *change = first; change < end;) {
        const char **hunk = NULL;
        int start = MAX((int)change->line - 1 - CONTEXT_LINES, 0), at = start, growth = 0;
        do {
            for (; at < (int)change->line - 1; at++)
                add_line(&hunk, ' ', lines[at]);
            int removed = add_lines(&hunk, '-', change->old);
            growth += add_lines(&hunk, '+', change->new) - removed;
            at += removed;
        } while (++change < end && (int)change->line - 1 - at <= 2 * CONTEXT_LINES);
        for (int stop = MIN(at + CONTEXT_LINES, (int)arrlen(lines)); at < stop; at++)
            add_line(&hunk, ' ', lines[at]);
        fprintf(file, "@@ -%d,%d +%d,%d @@\n", start + 1, at - start, start + 1 + shift,
                at - start + growth);
        FOR_EACH (line, hunk)
            fputs(*line, file);
        shift += growth;
        arrfree(hunk);
    }
    arrfree(lines);
}

bool patch_write(const Report *report, FILE *file)
{
    Change *changes = changes_of(report->patch, LINES_OF_GIT);
    for (size_t first = 0, end = 0; first < arrlenu(changes); first = end) {
        while (end < arrlenu(changes) && strcmp(changes[end].file, changes[first].file) == 0)
            end++;
        put_name(file, "---", 'a', path_from_here(changes[first].file));
        put_name(file, "+++", 'b', path_from_here(changes[first].file));
        put_hunks(file, changes + first, changes + end);
    }
    arrfree(changes);
    return !ferror(file);
}
