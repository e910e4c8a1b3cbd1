// The report as JSON, in the format that docs/usage.md describes. What is unknown is left out.
#include "report/format/format.h"
#include "report/json_values.h"

#include <jansson.h>

#define LIST(items, convert) (CONVERTED(items, convert) ?: json_array())

static json_t *text_value(const char **text)
{
    return string_or_none(*text);
}

static json_t *point_object(const Point *point)
{
    return json_pack("{s:o*, s:o*, s:o*}", "file", string_or_none(point->file), "line",
                     point->file ? json_integer(point->line) : NULL, "function",
                     string_or_none(point->function));
}

static json_t *location_object(const ReportLocation *location)
{
    json_t *callers = CONVERTED(location->callers, point_object);

    json_t *object = json_pack("{s:s}", "role", location->role);
    json_object_update_new(object, point_object(&location->at));
    json_object_update_new(object, json_pack("{s:o*, s:o*, s:o*}", "source",
                                             string_or_none(location->source), "label",
                                             string_or_none(location->label), "callers", callers));
    if (location->excerpt.lines)
        json_object_set_new(object, "excerpt",
                            json_pack("{s:I, s:o}", "first_line",
                                      (json_int_t)location->excerpt.first_line, "lines",
                                      LIST(location->excerpt.lines, text_value)));
    return object;
}

static json_t *change_object(const Change *change)
{
    return json_pack("{s:o, s:I, s:o, s:o, s:o*, s:o*}", "file", string_or_none(change->file),
                     "line", (json_int_t)change->line, "old", string_or_none(change->old), "new",
                     string_or_none(change->new), "above", string_or_none(change->above), "below",
                     string_or_none(change->below));
}

static json_t *finding_object(const ReportFinding *finding)
{
    // clang-format off
    return json_pack("{s:s, s:s, s:o, s:I, s:o*, s:o*, s:o, s:o, s:o*, s:o*, s:o*, s:b, s:o*, s:o*, s:o*}",
                     "kind", kind_name(finding->kind),
                     "severity", report_severity_name(finding->severity),
                     "message", string_or_none(finding->message),
                     "count", (json_int_t)finding->count,
                     "kernel", string_or_none(finding->kernel),
                     "context", string_or_none(finding->context),
                     "locations", LIST(finding->locations, location_object),
                     "notes", LIST(finding->notes, text_value),
                     "proof", string_or_none(finding->proof),
                     "why", string_or_none(finding->why),
                     "fix", string_or_none(finding->fix),
                     "tried", finding->was_tried,
                     "trial", string_or_none(finding->trial),
                     "edits", CONVERTED(finding->changes, change_object),
                     "picture", picture_to_json(&finding->picture));
    // clang-format on
}

static json_t *exemption_array(ExemptionSet exemptions)
{
    json_t *array = json_array();
    for (Exemption exemption = 1; exemption < EXEMPTION_COUNT; exemption++)
        if (exemptions >> exemption & 1)
            json_array_append_new(array, json_string(exemption_name(exemption)));
    return array;
}

static json_t *coverage_array(const CoverageLine *lines)
{
    json_t *files = lines ? json_array() : NULL, *ran = NULL, *never_ran = NULL;
    FOR_EACH (line, lines) {
        if (line == lines || !point_shares_file(line[-1].at, line->at)) {
            ran = json_array();
            never_ran = json_array();
            json_array_append_new(files, json_pack("{s:o, s:o, s:o}", "file",
                                                   string_or_none(line->at.file), "ran", ran,
                                                   "never_ran", never_ran));
        }
        if (line->has_run)
            json_array_append_new(ran, json_integer(line->at.line));
        else
            json_array_append_new(never_ran,
                                  json_pack("{s:I, s:o}", "line", (json_int_t)line->at.line,
                                            "source", string_or_none(line->text)));
    }
    return files;
}

static json_t *races_object(const LibraryRaces *races)
{
    return json_pack("{s:o, s:I}", "library", string_or_none(races->library), "count",
                     (json_int_t)races->count);
}

bool report_write_json(const Report *report, FILE *file)
{
    const char **omissions = report_omissions(report);
    // clang-format off
    json_t *root = json_pack("{s:i, s:s, s:o*, s:{s:I, s:I, s:I, s:I}, s:b, s:I, s:f, s:o, s:o, s:o, s:o, s:o}",
                             "version", REPORT_VERSION,
                             "device", report_device_names[report->device],
                             "program", string_or_none(report->program),
                             "launches", "checked", (json_int_t)report->launches_checked,
                                         "unchecked", (json_int_t)report->launches_unchecked,
                                         "skipped", (json_int_t)report->launches_skipped,
                                         "in_libraries", (json_int_t)report->launches_in_libraries,
                             "complete", report->complete,
                             "suppressed", (json_int_t)report->suppressed,
                             "seconds", report->seconds,
                             "findings", LIST(report->findings, finding_object),
                             "remarks", LIST(report->remarks, finding_object),
                             "notices", LIST(report->notices, finding_object),
                             "omissions", LIST(omissions, text_value),
                             "exemptions", exemption_array(report->exemptions));
    // clang-format on
    if (report->library_calls)
        json_object_set_new(root, "library_calls", json_integer((json_int_t)report->library_calls));
    if (report->coverage)
        json_object_set_new(root, "coverage", coverage_array(report->coverage));
    if (report->library_races)
        json_object_set_new(root, "library_races", LIST(report->library_races, races_object));
    // In ASCII, so that the file holds no control codes for a terminal.
    bool written =
        json_dumpf(root, file, JSON_INDENT(2) | JSON_REAL_PRECISION(4) | JSON_ENSURE_ASCII) == 0;
    json_decref(root);
    return written && fputc('\n', file) != EOF;
}
