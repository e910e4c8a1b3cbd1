// The inverse of json.c. The strings stay in the parsed document, which is never freed.
#include "report/format/saved.h"

#include "finding/name.h"
#include "report/json_values.h"

#include <jansson.h>

#define NO_REPORT "is no report that --json wrote"
#define LONGEST_RUN_SECONDS 1e9

#define FOR_ITEMS(item, array)                                                           \
    for (size_t item##_index = 0; item##_index < json_array_size(array); item##_index++) \
        for (json_t *item = json_array_get(array, item##_index); item; item = NULL)

// No number in a report is negative.
static uint64_t number_at(const json_t *object, const char *key)
{
    json_int_t number = json_integer_value(json_object_get(object, key));
    return (uint64_t)MAX(number, 0);
}

static uint32_t line_at(const json_t *object, const char *key)
{
    return (uint32_t)MIN(number_at(object, key), INT32_MAX);
}

// A sum stays within what JSON can hold.
static void add_to(uint64_t *sum, uint64_t more)
{
    *sum = MIN(*sum + more, INT64_MAX);
}

static void add_strings(const char ***strings, const json_t *array)
{
    FOR_ITEMS (item, array)
        if (json_is_string(item))
            arrput(*strings, json_string_value(item));
}

static Point point_of(const json_t *object)
{
    const char *file = text_at(object, "file");
    return (Point){file, text_at(object, "function"), file ? line_at(object, "line") : 0};
}

static ReportLocation location_of(const json_t *object)
{
    const json_t *excerpt = json_object_get(object, "excerpt");
    ReportLocation location = {
        .role = text_at(object, "role") ?: "",
        .at = point_of(object),
        .source = text_at(object, "source"),
        .label = text_at(object, "label"),
        .excerpt.first_line = line_at(excerpt, "first_line"),
    };
    add_strings(&location.excerpt.lines, json_object_get(excerpt, "lines"));
    FOR_ITEMS (caller, json_object_get(object, "callers"))
        arrput(location.callers, point_of(caller));
    return location;
}

static Change change_of(const json_t *object)
{
    return (Change){text_at(object, "file") ?: "", MAX(line_at(object, "line"), 1),
                    text_at(object, "old") ?: "",  text_at(object, "new") ?: "",
                    text_at(object, "above"),      text_at(object, "below")};
}

static ReportFinding finding_of(const json_t *object)
{
    ReportFinding finding = {
        .kind = kind_named(text_at(object, "kind") ?: ""),
        .message = text_at(object, "message"),
        .count = number_at(object, "count"),
        .kernel = text_at(object, "kernel"),
        .context = text_at(object, "context"),
        .proof = text_at(object, "proof"),
        .why = text_at(object, "why"),
        .fix = text_at(object, "fix"),
        .trial = text_at(object, "trial"),
        .was_tried = json_is_true(json_object_get(object, "tried")),
    };
    finding.severity = finding.kind == KIND_NOTICE ? SEVERITY_NONE : SEVERITY_REMARK;
    while (finding.kind != KIND_NOTICE && finding.severity > SEVERITY_ERROR &&
           strcmp(text_at(object, "severity") ?: "", report_severity_name(finding.severity)) != 0)
        finding.severity--;
    FOR_ITEMS (location, json_object_get(object, "locations"))
        arrput(finding.locations, location_of(location));
    FOR_ITEMS (change, json_object_get(object, "edits"))
        arrput(finding.changes, change_of(change));
    add_strings(&finding.notes, json_object_get(object, "notes"));
    return finding;
}

static bool is_recurrence(const ReportFinding *earlier, const ReportFinding *later)
{
    if (earlier->kind != later->kind || earlier->severity != later->severity)
        return false;
    bool has_same_words = strcmp(earlier->message, later->message) == 0;
    if (!earlier->locations || !later->locations)
        return has_same_words && earlier->locations == later->locations;
    return point_compare(earlier->locations->at, later->locations->at) == 0 &&
           (later->kind != KIND_NOTICE || has_same_words);
}

// One report's findings are all distinct, even at one line, so each is merged with at most one
// finding of an earlier report. Returns what is wrong with the array, or NULL.
static const char *add_findings(ReportFinding **sum, const json_t *array)
{
    ptrdiff_t count = arrlen(*sum);
    bool *is_joined = NEW_ARRAY(bool, count + 1);
    const char *fault = json_is_array(array) ? NULL : NO_REPORT;
    FOR_ITEMS (object, array) {
        ReportFinding finding = finding_of(object);
        if (!picture_from_json(json_object_get(object, "picture"), &finding.picture))
            fault = "has a picture that is malformed or too large";
        if (finding.kind >= KIND_COUNT || !finding.message)
            fault = NO_REPORT;
        ptrdiff_t i = 0;
        while (!fault && i < count && (is_joined[i] || !is_recurrence(*sum + i, &finding)))
            i++;
        is_joined[i] = true;
        if (i < count)
            add_to(&(*sum)[i].count, finding.count);
        else
            arrput(*sum, finding);
    }
    free(is_joined);
    return fault;
}

// A report lists its unchecked launches first. Those are left out, as the sum has their counts.
static void add_omissions(Report *sum, const Report *counts, const json_t *array)
{
    const char **texts = NULL, **counted = report_omissions(counts);
    add_strings(&texts, array);
    for (ptrdiff_t i = arrlen(counted); i < arrlen(texts); i++)
        if (name_index(texts[i], sum->omissions, arrlenu(sum->omissions)) ==
            arrlenu(sum->omissions))
            arrput(sum->omissions, texts[i]);
    arrfree(texts);
    arrfree(counted);
}

static void add_coverage(CoverageLine **sum, const json_t *files)
{
    FOR_ITEMS (file, files) {
        Point at = {.file = text_at(file, "file") ?: ""};
        FOR_ITEMS (line, json_object_get(file, "ran")) {
            at.line = (uint32_t)MIN(MAX(json_integer_value(line), 1), INT32_MAX);
            arrput(*sum, ((CoverageLine){at, .has_run = true}));
        }
        FOR_ITEMS (line, json_object_get(file, "never_ran")) {
            at.line = MAX(line_at(line, "line"), 1);
            arrput(*sum, ((CoverageLine){at, .text = text_at(line, "source") ?: ""}));
        }
    }
    *sum = coverage_merged(*sum);
}

const char *saved_add(Report *sum, const char *path)
{
    json_error_t error;
    json_t *root = json_load_file(path, 0, &error);
    if (!root && json_error_code(&error) == json_error_cannot_open_file)
        return phrase("cannot read %s: %m", path);
    if (!root)
        return phrase("%s " NO_REPORT ": %s", path, error.text);
    if (number_at(root, "version") > REPORT_VERSION)
        return phrase("%s comes from a newer warpcheck", path);
    const char *device = text_at(root, "device");
    const char *fault = device && number_at(root, "version") ? NULL : NO_REPORT;
    fault = fault ?: add_findings(&sum->findings, json_object_get(root, "findings"));
    fault = fault ?: add_findings(&sum->notices, json_object_get(root, "notices"));
    if (!fault && json_object_get(root, "remarks"))
        fault = add_findings(&sum->remarks, json_object_get(root, "remarks"));
    if (fault)
        return phrase("%s %s", path, fault);

    const json_t *launches = json_object_get(root, "launches");
    sum->complete =
        (sum->complete || !sum->device) && json_is_true(json_object_get(root, "complete"));
    sum->device |= name_index(device, report_device_names, RAN_ON_BOTH) ?: RAN_ON_BOTH;
    sum->program = sum->program ?: text_at(root, "program");
    Report counts = {.launches_unchecked = number_at(launches, "unchecked"),
                     .launches_skipped = number_at(launches, "skipped"),
                     .launches_in_libraries = number_at(launches, "in_libraries")};
    add_to(&sum->launches_checked, number_at(launches, "checked"));
    add_to(&sum->launches_unchecked, counts.launches_unchecked);
    add_to(&sum->launches_skipped, counts.launches_skipped);
    add_to(&sum->launches_in_libraries, counts.launches_in_libraries);
    add_to(&sum->library_calls, number_at(root, "library_calls"));
    add_to(&sum->suppressed, number_at(root, "suppressed"));
    double seconds = json_number_value(json_object_get(root, "seconds"));
    sum->seconds += MIN(MAX(seconds, 0), LONGEST_RUN_SECONDS);
    add_omissions(sum, &counts, json_object_get(root, "omissions"));
    add_coverage(&sum->coverage, json_object_get(root, "coverage"));
    FOR_ITEMS (races, json_object_get(root, "library_races"))
        report_add_library_races(sum, text_at(races, "library") ?: "a library",
                                 number_at(races, "count"));
    FOR_ITEMS (name, json_object_get(root, "exemptions"))
        for (Exemption exemption = 1; exemption < EXEMPTION_COUNT; exemption++)
            if (strcmp(json_string_value(name) ?: "", exemption_name(exemption)) == 0)
                sum->exemptions |= (ExemptionSet)1 << exemption;
    return NULL;
}
