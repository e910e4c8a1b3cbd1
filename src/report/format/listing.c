// It reads no file. Every line comes from the report, so a saved report shows the code as it was.
#include "report/format/listing.h"

#include "report/format/markup.h"
#include "report/phrase.h"

enum { LONGEST_LINE = 400 };

// A line can have several entries. They sort so that the first has its best text.
typedef struct {
    Point at;
    bool is_elsewhere; // in another file than the finding's first line
    enum { AROUND, MARK } rank;
    ptrdiff_t order;
    const char *text;               // or NULL
    const ReportLocation *location; // of a MARK
} Entry;

static int compare_entries(const void *first, const void *second)
{
    const Entry *a = first, *b = second;
    return a->is_elsewhere - b->is_elsewhere
               ?: point_compare(a->at, b->at)
                      ?: (int)a->rank - (int)b->rank ?: (a->order > b->order) - (a->order < b->order);
}

static Entry *entries_of(const ReportFinding *finding)
{
    Entry *entries = NULL;
    FOR_EACH (location, finding->locations) {
        Entry entry = {location->at,
                       !point_shares_file(location->at, finding->locations->at),
                       MARK,
                       location - finding->locations,
                       location->source,
                       location};
        arrput(entries, entry);
        entry.rank = AROUND;
        entry.at.line = location->excerpt.first_line;
        FOR_EACH (line, location->excerpt.lines) {
            entry.text = *line;
            arrput(entries, entry);
            entry.at.line++;
        }
    }
    if (entries)
        qsort(entries, arrlenu(entries), sizeof *entries, compare_entries);
    return entries;
}

static int indent_of(const char *text)
{
    return (int)MIN(strspn(text, " "), LONGEST_LINE);
}

// The indentation that all lines have, which would only waste a narrow window.
static int common_indent(const Entry *entries)
{
    int common = LONGEST_LINE;
    FOR_EACH (entry, entries)
        if (entry->rank == AROUND && *entry->text)
            common = MIN(common, indent_of(entry->text));
    return common;
}

static void put_remark(FILE *file, const ReportLocation *location, int indent)
{
    markup(file, "<div class='labels'><span></span><span><span class='indent'>%s</span>",
           phrase("%*s", indent, ""));
    if (location->label)
        markup(file, "<mark>%s</mark>", location->label);
    else
        markup(file, "<small>%s</small>", location->role);
    markup(file, "</span></div>\n");
}

// The entries [first, end) are of one line.
static void put_line(FILE *file, const Entry *first, const Entry *end, int common, bool never_ran)
{
    bool is_labelled = false;
    for (const Entry *entry = first; entry < end; entry++)
        is_labelled |= entry->rank == MARK && entry->location->label;
    const char *text = first->text ?: "";
    text = excerpt_shortened(text + MIN(indent_of(text), common), LONGEST_LINE + LONGEST_LINE / 2);

    markup(file, "<div class='line%s%s'><span>%s</span>", is_labelled ? " marked" : "",
           never_ran ? " never-ran" : "", first->at.file ? phrase("%u", first->at.line) : "");
    if (first->text)
        markup(file, "<code>%s</code></div>\n", text);
    else
        markup(file, "<small>the text of this line is not known</small></div>\n");
    for (const Entry *entry = first; entry < end; entry++)
        if (entry->rank == MARK && (entry->location->label || !is_labelled))
            put_remark(file, entry->location, indent_of(text));
}

void listing_write(const ReportFinding *finding, const CoverageLine *coverage, FILE *file)
{
    Entry *entries = entries_of(finding);
    if (!entries)
        return;
    int common = common_indent(entries);
    markup(file, "<div class='listing'>\n");
    const Entry *stop = entries + arrlen(entries);
    for (const Entry *first = entries, *end = first; first < stop; first = end) {
        while (end < stop && point_compare(end->at, first->at) == 0)
            end++;
        if (first == entries || !point_shares_file(first[-1].at, first->at))
            markup(file, "<div class='file'>%s</div>\n",
                   first->at.file ? path_from_here(first->at.file) : point_name(first->at));
        else if (first[-1].at.line + 1 != first->at.line)
            markup(file, "<div class='skip'></div>\n");
        put_line(file, first, end, common, coverage_never_ran(coverage, first->at));
    }
    markup(file, "</div>\n");
    arrfree(entries);
}

void listing_write_repair(const ReportFinding *finding, FILE *file)
{
    ShownLine *lines = changes_shown(finding->changes);
    if (!lines)
        return;
    markup(file, "<div class='listing repair'>\n");
    FOR_EACH (line, lines) {
        if (line == lines || !point_shares_file(line[-1].at, line->at))
            markup(file, "<div class='file'>%s</div>\n", path_from_here(line->at.file));
        else if (line->skips)
            markup(file, "<div class='skip'></div>\n");
        markup(file, "<div class='line%s'><span>%u</span><code>%s</code></div>\n",
               line->sign == '+'   ? " added"
               : line->sign == '-' ? " removed"
                                   : "",
               line->at.line, phrase("%c %s", line->sign, line->text));
    }
    markup(file, "</div>\n");
    arrfree(lines);
}

void listing_write_never_ran(const CoverageLine *coverage, FILE *file)
{
    const CoverageLine *last = NULL;
    FOR_EACH (line, coverage) {
        if (line->has_run)
            continue;
        if (!last)
            markup(file, "<div class='listing'>\n");
        if (!last || !point_shares_file(last->at, line->at))
            markup(file, "<div class='file'>%s</div>\n", path_from_here(line->at.file));
        else if (last->at.line + 1 != line->at.line)
            markup(file, "<div class='skip'></div>\n");
        markup(file, "<div class='line never-ran'><span>%u</span><code>%s</code></div>\n",
               line->at.line, line->text);
        last = line;
    }
    if (last)
        markup(file, "</div>\n");
}
