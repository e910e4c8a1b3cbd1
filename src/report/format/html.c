// The report as one page that needs no other file. It has no script, and its content security
// policy forbids scripts and fetches, in case any text ever gets past markup() unescaped.
#include "report/format/listing.h"
#include "report/format/svg.h"
#include "report/phrase.h"

EMBED_TEXT(html_style, WARPCHECK_HTML_STYLE);

// SVG cannot reflow, so a picture is laid out for each of these, and the style shows one.
static const struct {
    const char *style;
    int width;
} layouts[] = {{"wide", 800}, {"narrow", 400}};

// --- Pictures

static bool is_alike(const PictureMark *a, const PictureMark *b)
{
    return a->tone == b->tone && strcmp(a->label, b->label) == 0;
}

static void put_key(FILE *file, const PictureStrip *strip, const PictureMark *mark)
{
    const char **ranges = NULL;
    FOR_EACH (other, strip->marks) {
        if (is_alike(other, mark) && other < mark)
            return;
        if (is_alike(other, mark) && !strip->columns)
            arrput(ranges, phrase_range(other->first, other->last));
    }
    markup(file, "<li><i class='%s'></i><span>", picture_tone_name(mark->tone));
    if (ranges)
        markup(file, "<b>%s:</b> ", phrase_list(ranges));
    markup(file, "%s</span></li>\n", mark->label);
    arrfree(ranges);
}

static void put_legend(FILE *file, const PictureStrip *strip)
{
    bool strays = false;
    markup(file, "<ul class='legend'>\n");
    FOR_EACH (mark, strip->marks) {
        put_key(file, strip, mark);
        strays |= mark->first < 0 || mark->last >= strip->length;
    }
    if (strays)
        markup(file, "<li><i class='outside'></i><span>outside it</span></li>\n");
    markup(file, "</ul>\n");
}

static void put_picture(FILE *file, const Picture *picture)
{
    if (!picture->caption)
        return;
    markup(file, "<figure>\n");
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        markup(file, "<div class='%s'>\n", layouts[i].style);
        FOR_EACH (strip, picture->strips) {
            markup(file, "<p class='title'>%s</p>\n", strip->title);
            svg_strip(file, strip, layouts[i].width);
            put_legend(file, strip);
        }
        if (picture->lanes)
            svg_timeline(file, picture, layouts[i].width);
        if (picture->bars)
            svg_bars(file, picture->bars, layouts[i].width);
        markup(file, "</div>\n");
    }
    markup(file, "<figcaption>%s</figcaption>\n</figure>\n", picture->caption);
}

// --- Findings

static void put_badge(FILE *file, const ReportFinding *finding)
{
    const char *severity = report_severity_name(finding->severity);
    markup(file, "<span class='badge'>%s</span>",
           finding->kind == KIND_NOTICE ? severity
                                        : phrase("%s: %s", severity, kind_name(finding->kind)));
}

static void put_paragraph(FILE *file, const char *style, const char *heading, const char *text)
{
    if (text)
        markup(file, "<div class='%s'><h3>%s</h3><p>%s</p></div>\n", style, heading, text);
}

static void put_finding(FILE *file, const Report *report, const ReportFinding *finding,
                        unsigned number)
{
    markup(file, "<article id='finding-%u' class='%s'>\n<header>", number,
           report_severity_name(finding->severity));
    put_badge(file, finding);
    if (finding->count > 1 && finding->kind != KIND_NOTICE)
        markup(file, "<span class='count'>seen %s</span>", phrase_count(finding->count, "time"));
    markup(file, "<a href='#finding-%u'>#%u</a></header>\n<h2>%s</h2>\n", number, number,
           finding->message);
    if (finding->locations)
        markup(file, "<p class='where'>%s</p>\n", report_where(finding));

    put_paragraph(file, "proof", "Proof", finding->proof);
    put_picture(file, &finding->picture);
    listing_write(finding, report->coverage, file);
    if (finding->notes) {
        markup(file, "<ul class='notes'>\n");
        FOR_EACH (note, finding->notes)
            markup(file, "<li>%s</li>\n", *note);
        markup(file, "</ul>\n");
    }
    put_paragraph(file, "why", "Why", finding->why);
    put_paragraph(file, "fix", "Fix", finding->fix);
    put_paragraph(file, "trial", "Tried", finding->trial);
    listing_write_repair(finding, file);
    markup(file, "</article>\n");
}

static void put_index_entry(FILE *file, UNUSED const Report *report, const ReportFinding *finding,
                            unsigned number)
{
    markup(file, "<li class='%s'><a href='#finding-%u'>", report_severity_name(finding->severity),
           number);
    put_badge(file, finding);
    markup(file, "<span>%s</span><small>%s</small></a></li>\n", finding->message,
           finding->locations ? point_name(finding->locations->at) : "");
}

// The findings, the remarks and then the notices, numbered from 1.
static void put_each(FILE *file, const Report *report,
                     void (*put)(FILE *, const Report *, const ReportFinding *, unsigned))
{
    unsigned number = 0;
    FOR_EACH (finding, report->findings)
        put(file, report, finding, ++number);
    FOR_EACH (remark, report->remarks)
        put(file, report, remark, ++number);
    FOR_EACH (notice, report->notices)
        put(file, report, notice, ++number);
}

// --- The page

static void put_coverage(FILE *file, const CoverageLine *coverage)
{
    if (!coverage)
        return;
    markup(file,
           "<article id='coverage' class='notice'>\n<header><span "
           "class='badge'>coverage</span></header>\n"
           "<h2>%s</h2>\n<p class='where'>A line that never ran was not checked.</p>\n",
           coverage_summary(coverage));
    listing_write_never_ran(coverage, file);
    markup(file, "</article>\n");
}

static void put_head(FILE *file, const char *summary)
{
    markup(file,
           "<!DOCTYPE html>\n<html lang='en'>\n<head>\n<meta charset='utf-8'>\n"
           "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; "
           "style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'\">\n"
           "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
           "<title>warpcheck: %s</title>\n<style>\n",
           summary);
    fputs(html_style, file);
    markup(file, "</style>\n</head>\n");
}

bool report_write_html(const Report *report, FILE *file)
{
    const char *summary = report_summary(report);
    put_head(file, summary);
    markup(file, "<body>\n<header class='%s'><p>warpcheck</p><h1>%s</h1></header>\n",
           report_is_clean(report)                ? "clean"
           : report_count(report, SEVERITY_ERROR) ? "error"
                                                  : "warning",
           summary);
    if (arrlen(report->findings) + arrlen(report->remarks) + arrlen(report->notices) > 1) {
        markup(file, "<nav><ol>\n");
        put_each(file, report, put_index_entry);
        markup(file, "</ol></nav>\n");
    }
    markup(file, "<main>\n");
    put_each(file, report, put_finding);
    put_coverage(file, report->coverage);
    markup(file, "</main>\n<footer>warpcheck " WARPCHECK_VERSION " judges the inputs that it ran, "
                 "and is no proof for others.</footer>\n</body>\n</html>\n");
    return !ferror(file);
}

// The style is nested in a class, named three times to outweigh the other page's own rules, which
// are undone. Jupyter would take text between dollar signs for mathematics.
void report_write_html_part(const Report *report, FILE *file)
{
    markup(file, "<div class='warpcheck tex2jax_ignore mathjax_ignore'><style>\n"
                 ".warpcheck.warpcheck.warpcheck {\n"
                 ":where(:not(svg, svg *)) { all: revert; }\n");
    fputs(html_style, file);
    markup(file, "}\n</style><div class='part'>\n");
    put_each(file, report, put_finding);
    markup(file, "</div></div>\n");
}
