// The report for a terminal, laid out like a compiler's diagnostics. All text that came from the
// user passes through put(), which strips control codes.
#include "report/format/format.h"
#include "report/phrase.h"

enum { PAGE_WIDTH = 100, LONGEST_SOURCE_LINE = 200 };

#define PLAIN NULL
#define BOLD "1"
#define MARGIN "1;34"
#define SUCCESS "1;32"
#define ADDED "32"
#define REMOVED "31"

static const char *const severity_styles[] = {[SEVERITY_ERROR] = "1;31",
                                              [SEVERITY_WARNING] = "1;33",
                                              [SEVERITY_REMARK] = "1;36",
                                              [SEVERITY_NONE] = "1;36"};

typedef struct {
    FILE *file;
    bool colour;
    int gutter; // the width of the line numbers
} Page;

static void put(const Page *page, const char *style, const char *text)
{
    if (page->colour && style)
        fprintf(page->file, "\033[%sm%s\033[0m", style, phrase_printable(text));
    else
        fputs(phrase_printable(text), page->file);
}

static void put_line(const Page *page, const char *style, const char *text)
{
    put(page, style, text);
    fputc('\n', page->file);
}

static const char *margin(const Page *page, const char *mark)
{
    return phrase("%*s%s", page->gutter, "", mark);
}

// The length of the first line when `text` is wrapped to `width`.
static size_t wrapped_length(const char *text, size_t width)
{
    if (strnlen(text, width + 1) <= width)
        return strlen(text);
    const char *space = memrchr(text, ' ', width + 1);
    return space ? (size_t)(space - text) : strcspn(text, " ");
}

static void put_paragraph(const Page *page, const char *heading, const char *text)
{
    if (!text)
        return;
    put(page, MARGIN, margin(page, " = "));
    put(page, BOLD, heading);
    int indent = page->gutter + (int)strlen(" = ") + (int)strlen(heading);
    for (;;) {
        size_t length = wrapped_length(text, PAGE_WIDTH - indent);
        put_line(page, PLAIN, phrase("%.*s", (int)length, text));
        text += length + strspn(text + length, " ");
        if (!*text)
            return;
        fprintf(page->file, "%*s", indent, "");
    }
}

static void put_source(const Page *page, const ReportLocation *location, Point previous)
{
    Point at = location->at;
    if (!location->source) {
        put(page, MARGIN, margin(page, " | "));
        put_line(page, PLAIN, phrase("%s %s", at.file ? "at" : "in", point_name(at)));
        return;
    }
    if (!point_shares_file(at, previous)) {
        put(page, MARGIN, margin(page, "::: "));
        put_line(page, PLAIN, point_path(at));
    }
    put(page, MARGIN, phrase("%*u | ", page->gutter, at.line));
    put_line(page, PLAIN, excerpt_shortened(location->source, LONGEST_SOURCE_LINE));
}

// The labelled locations in their order, but by line where neighbours are in one file.
static const ReportLocation **shown_locations(const ReportFinding *finding)
{
    const ReportLocation **shown = NULL;
    FOR_EACH (location, finding->locations) {
        if (!location->label)
            continue;
        ptrdiff_t position = arrlen(shown);
        while (position > 0 && shown[position - 1]->at.line > location->at.line &&
               point_shares_file(shown[position - 1]->at, location->at))
            position--;
        arrput(shown, location);
        memmove(shown + position + 1, shown + position,
                (arrlenu(shown) - 1 - position) * sizeof(const ReportLocation *));
        shown[position] = location;
    }
    return shown;
}

static void put_snippet(const Page *page, const ReportFinding *finding)
{
    const ReportLocation **shown = shown_locations(finding);
    if (!shown)
        return;
    put_line(page, MARGIN, margin(page, " |"));
    Point previous = finding->locations[0].at;
    FOR_EACH (location, shown) {
        if (location == shown || point_compare((*location)->at, previous) != 0)
            put_source(page, *location, previous);
        put(page, MARGIN, margin(page, " | "));
        put_line(page, severity_styles[finding->severity], phrase("^ %s", (*location)->label));
        previous = (*location)->at;
    }
    put_line(page, MARGIN, margin(page, " |"));
    arrfree(shown);
}

static void put_repair(const Page *page, const ShownLine *lines, Point previous)
{
    if (lines)
        put_line(page, MARGIN, margin(page, " |"));
    FOR_EACH (line, lines) {
        if (!point_shares_file(line->at, previous)) {
            put(page, MARGIN, margin(page, "::: "));
            put_line(page, PLAIN, point_path(line->at));
        } else if (line->skips) {
            put_line(page, MARGIN, "...");
        }
        const char *style = line->sign == '+' ? ADDED : line->sign == '-' ? REMOVED : PLAIN;
        put(page, MARGIN, phrase("%*u ", page->gutter, line->at.line));
        put(page, style ?: MARGIN,
            phrase("%c%s", style ? line->sign : '|', *line->text ? " " : ""));
        put_line(page, style, excerpt_shortened(line->text, LONGEST_SOURCE_LINE));
        previous = line->at;
    }
}

const char *report_where(const ReportFinding *finding)
{
    Point at = finding->locations[0].at;
    if (!finding->context)
        return point_path(at);
    return at.file ? phrase("%s, %s", point_path(at), finding->context) : finding->context;
}

static void put_finding(Page *page, const ReportFinding *finding)
{
    page->gutter = 2;
    FOR_EACH (location, finding->locations)
        if (location->label)
            page->gutter = MAX(page->gutter, snprintf(NULL, 0, "%u", location->at.line));
    ShownLine *repair = changes_shown(finding->changes);
    FOR_EACH (line, repair)
        page->gutter = MAX(page->gutter, snprintf(NULL, 0, "%u", line->at.line));

    bool is_notice = finding->kind == KIND_NOTICE;
    const char *severity = report_severity_name(finding->severity);
    put(page, severity_styles[finding->severity],
        is_notice ? "warpcheck" : phrase("%s[%s]", severity, kind_name(finding->kind)));
    put_line(page, BOLD, phrase(": %s", finding->message));
    if (finding->locations) {
        put(page, MARGIN, margin(page, "--> "));
        put_line(page, PLAIN, report_where(finding));
    }
    put_snippet(page, finding);
    FOR_EACH (note, finding->notes)
        put_paragraph(page, "", *note);
    if (finding->count > 1 && !is_notice)
        put_paragraph(page, "", phrase("seen %" PRIu64 " times", finding->count));
    put_paragraph(page, "proof: ", finding->proof);
    put_paragraph(page, "why: ", finding->why);
    put_paragraph(page, "fix: ", finding->fix);
    put_paragraph(page, "tried: ", finding->trial);
    put_repair(page, repair, finding->locations ? finding->locations->at : (Point){0});
    arrfree(repair);
    fputc('\n', page->file);
}

// In three lines, since the program may well be right.
static void put_remark(Page *page, const ReportFinding *remark)
{
    page->gutter = 2;
    put(page, severity_styles[SEVERITY_REMARK], phrase("remark[%s]", kind_name(remark->kind)));
    put_line(page, BOLD, phrase(": %s", remark->message));
    put(page, MARGIN, margin(page, "--> "));
    put_line(page, PLAIN,
             phrase("%s: %s", remark->locations ? point_path(remark->locations->at) : "",
                    remark->why ?: ""));
    put_paragraph(page, "fix: ", remark->fix);
}

void report_write_findings(const Report *report, FILE *file, bool colour)
{
    Page page = {.file = file, .colour = colour};
    FOR_EACH (finding, report->findings)
        put_finding(&page, finding);
    FOR_EACH (notice, report->notices)
        put_finding(&page, notice);
}

void report_write_remarks(const Report *report, FILE *file, bool colour)
{
    Page page = {.file = file, .colour = colour};
    FOR_EACH (remark, report->remarks)
        put_remark(&page, remark);
}

void report_write_text(const Report *report, FILE *file, bool colour)
{
    report_write_findings(report, file, colour);
    report_write_remarks(report, file, colour);
    Page page = {.file = file, .colour = colour};
    FOR_EACH (line, report->about_files) {
        put(&page, severity_styles[SEVERITY_NONE], "warpcheck");
        put_line(&page, BOLD, phrase(": %s", *line));
    }
    Severity worst = report_count(report, SEVERITY_ERROR) ? SEVERITY_ERROR : SEVERITY_WARNING;
    put(&page, report_is_clean(report) ? SUCCESS : severity_styles[worst], "warpcheck");
    put_line(&page, BOLD, phrase(": %s", report_summary(report)));
}
