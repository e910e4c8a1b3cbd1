// The report as SARIF 2.1.0, which code hosts show beside the lines of a change.
#include "report/format/format.h"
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

static json_t *location_object(const ReportLocation *location)
{
    Point at = location->at;
    json_t *object = json_pack("{s:o}", "message", message(location->label ?: location->role));
    json_t *region = at.line ? json_pack("{s:i}", "startLine", at.line) : NULL;
    if (at.file)
        json_object_set_new(object, "physicalLocation",
                            json_pack("{s:{s:s}, s:O*}", "artifactLocation", "uri", uri_of(at.file),
                                      "region", region));
    if (at.function)
        json_object_set_new(
            object, "logicalLocations",
            json_pack("[{s:s, s:s}]", "name", phrase_printable(at.function), "kind", "function"));
    json_decref(region);
    return object;
}

static json_t *result_object(const ReportFinding *finding)
{
    json_t *first = json_array(), *related = json_array();
    FOR_EACH (location, finding->locations) {
        json_t *object = location_object(location);
        json_object_set_new(object, "id", json_integer(location - finding->locations));
        json_array_append_new(location == finding->locations ? first : related, object);
    }
    const char *proof = finding->proof ? phrase("\nProof: %s", plain(finding->proof)) : "";
    const char *text = phrase("%s%s\nWhy: %s\nFix: %s", plain(finding->message), proof,
                              plain(finding->why ?: ""), plain(finding->fix ?: ""));
    // clang-format off
    return json_pack("{s:s, s:s, s:{s:s}, s:I, s:o, s:o}",
                     "ruleId", kind_name(finding->kind),
                     "level", report_severity_name(finding->severity),
                     "message", "text", text,
                     "occurrenceCount", (json_int_t)MAX(finding->count, 1),
                     "locations", first,
                     "relatedLocations", related);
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
        json_array_append_new(rules, json_pack("{s:s}", "id", kind_name(kind)));
    FOR_EACH (finding, report->findings)
        json_array_append_new(results, result_object(finding));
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
