// The report as SARIF 2.1.0, which code hosts show beside the lines of a change.
#include "report/format/format.h"
#include "report/manual.h"
#include "report/phrase.h"

#include <ctype.h>
#include <jansson.h>

// In SARIF's messages, brackets make a link and braces a placeholder. Viewers show the rest as it
// is, some of them on a terminal.
static const char *plain(const char *text)
{
    text = phrase_escaped(phrase_printable(text), "[]\\", '\\');
    return phrase_escaped(phrase_escaped(text, "{", '{'), "}", '}');
}

static json_t *message(const char *text)
{
    return json_pack("{s:s}", "text", plain(text));
}

// From the working directory where it can be, since that is usually the repository's root.
static const char *uri_of(const char *file)
{
    const char *path = path_from_here(file), *scheme = *path == '/' ? "file://" : "";
    char *uri = phrase("%s%s%s", path, path, path), *end = uri; // room for three bytes each
    for (const uint8_t *byte = (const uint8_t *)path; *byte; byte++)
        end += sprintf(end, isalnum(*byte) || strchr("/-._~", *byte) ? "%c" : "%%%02X", *byte);
    return phrase("%s%s", scheme, uri);
}

// GitHub rejects a location that has no file and line. One without them stands at `fallback`.
static json_t *location_object(const ReportLocation *location, Point fallback)
{
    Point at = location->at.file ? location->at : fallback;
    // clang-format off
    json_t *object = json_pack("{s:o, s:{s:{s:s}, s:{s:i}}}",
                               "message", message(location->label ?: location->role),
                               "physicalLocation", "artifactLocation", "uri", uri_of(at.file),
                                                   "region", "startLine", MAX(at.line, 1));
    // clang-format on
    if (location->at.function)
        json_object_set_new(object, "logicalLocations",
                            json_pack("[{s:s, s:s}]", "name",
                                      phrase_printable(location->at.function), "kind", "function"));
    return object;
}

// The finding's first line that is known, or else the program.
static Point known_point(const ReportFinding *finding, const Report *report)
{
    FOR_EACH (location, finding->locations)
        if (location->at.file)
            return location->at;
    const char *program = report->program ?: ".";
    return (Point){.file = starts_with(program, "./") ? program + 2 : program};
}

static json_t *replacement_object(const Change *change)
{
    const char **lines = change_split(change->old, LINES_OF_COMPILER);
    // A region with no last column ends before the newline, which a file's last line may lack.
    bool is_open = lines && !strpbrk(arrlast(lines), "\r\n");
    // clang-format off
    return json_pack("{s:{s:I, s:i, s:I, s:o*}, s:{s:s}}",
                     "deletedRegion", "startLine", (json_int_t)change->line, "startColumn", 1,
                                      "endLine", (json_int_t)change->line + arrlen(lines) - is_open,
                                      "endColumn", is_open ? NULL : json_integer(1),
                     "insertedContent", "text", phrase_utf8(change->new));
    // clang-format on
}

static json_t *fixes_array(const ReportFinding *finding)
{
    if (!finding->changes)
        return NULL;
    json_t *files = json_array(), *replacements = NULL;
    FOR_EACH (change, finding->changes) {
        if (!replacements || strcmp(change[-1].file, change->file) != 0) {
            replacements = json_array();
            json_array_append_new(files,
                                  json_pack("{s:{s:s}, s:o}", "artifactLocation", "uri",
                                            uri_of(change->file), "replacements", replacements));
        }
        json_array_append_new(replacements, replacement_object(change));
    }
    return json_pack("[{s:o, s:o}]", "description", message(finding->fix ?: ""), "artifactChanges",
                     files);
}

static json_t *result_object(const ReportFinding *finding, const Report *report)
{
    json_t *first = json_array(), *related = json_array();
    Point fallback = known_point(finding, report);
    FOR_EACH (location, finding->locations) {
        json_t *object = location_object(location, fallback);
        json_object_set_new(object, "id", json_integer(location - finding->locations));
        json_array_append_new(location == finding->locations ? first : related, object);
    }
    if (!finding->locations)
        json_array_append_new(first,
                              location_object(&(ReportLocation){.role = "program"}, fallback));
    const char *proof = finding->proof ? phrase("\nProof: %s", plain(finding->proof)) : "";
    const char *trial = finding->trial ? phrase("\nTried: %s", plain(finding->trial)) : "";
    const char *text = phrase("%s%s\nWhy: %s\nFix: %s%s", plain(finding->message), proof,
                              plain(finding->why ?: ""), plain(finding->fix ?: ""), trial);
    // clang-format off
    return json_pack("{s:s, s:s, s:{s:s}, s:I, s:o, s:o, s:o*, s:{s:b}}",
                     "ruleId", kind_name(finding->kind),
                     "level", finding->severity == SEVERITY_REMARK ? "note" : report_severity_name(finding->severity),
                     "message", "text", text,
                     "occurrenceCount", (json_int_t)MAX(finding->count, 1),
                     "locations", first,
                     "relatedLocations", related,
                     "fixes", fixes_array(finding),
                     "properties", "tried", finding->was_tried);
    // clang-format on
}

static json_t *rule_object(Kind kind)
{
    // clang-format off
    return json_pack("{s:s, s:{s:s}, s:{s:s}, s:{s:s, s:s}}",
                     "id", kind_name(kind),
                     "shortDescription", "text", manual_sentence(kind),
                     "fullDescription", "text", manual_paragraph(kind),
                     "help", "text", manual_section(kind),
                             "markdown", phrase("## %s", manual_section(kind)));
    // clang-format on
}

static json_t *notification(const char *level, const char *text)
{
    return json_pack("{s:s, s:o}", "level", level, "message", message(text));
}

bool report_write_sarif(const Report *report, FILE *file)
{
    json_t *rules = json_array(), *results = json_array(), *notices = json_array();
    for (Kind kind = 0; kind < KIND_NOTICE; kind++)
        json_array_append_new(rules, rule_object(kind));
    FOR_EACH (finding, report->findings)
        json_array_append_new(results, result_object(finding, report));
    FOR_EACH (remark, report->remarks)
        json_array_append_new(results, result_object(remark, report));
    const char *level = report->complete ? "warning" : "error"; // an error says that the run failed
    FOR_EACH (notice, report->notices)
        json_array_append_new(notices, notification(level, notice->message));
    const char **omissions = report_omissions(report);
    FOR_EACH (omission, omissions)
        json_array_append_new(notices, notification("note", *omission));

    // clang-format off
    json_t *root = json_pack("{s:s, s:[{s:{s:{s:s, s:s, s:o}}, s:[{s:b, s:o}], s:o}]}",
                             "version", "2.1.0",
                             "runs",
                             "tool", "driver", "name", "warpcheck", "version", WARPCHECK_VERSION,
                                               "rules", rules,
                             "invocations", "executionSuccessful", report->complete,
                                            "toolExecutionNotifications", notices,
                             "results", results);
    // clang-format on
    bool written = json_dumpf(root, file, JSON_INDENT(2) | JSON_ENSURE_ASCII) == 0;
    json_decref(root);
    return written && fputc('\n', file) != EOF;
}
