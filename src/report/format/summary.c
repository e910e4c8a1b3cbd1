// The last line: what was found, and in how much of the run. Only a run that was checked to its end
// is said to have no errors.
#include "report/format/format.h"
#include "report/phrase.h"

static const char *verdict(const Report *report)
{
    static const char *const devices[] = {
        [RAN_ON_CPU] = "CPU", [RAN_ON_GPU] = "GPU", [RAN_ON_BOTH] = "CPU and the GPU"};
    uint64_t errors = report_count(report, SEVERITY_ERROR);
    uint64_t warnings = report_count(report, SEVERITY_WARNING);
    bool passes = report->complete && !errors;
    const char *found = errors ? phrase_count(errors, "error") : passes ? "no errors" : NULL;
    if (warnings)
        found =
            phrase("%s%s%s", found ?: "", found ? " and " : "", phrase_count(warnings, "warning"));
    const char *checked = phrase_count(report->launches_checked, "launch");
    if (report->library_calls)
        checked = phrase("%s and %s", checked, phrase_count(report->library_calls, "library call"));
    if (!report->launches_checked && !report->library_calls)
        return found ? phrase("%s; no kernel was checked", found) : "no kernel was checked";
    return phrase("%s%s in %s, checked on the %s in %.1f s",
                  errors || passes ? "" : "the check is incomplete: ", found ?: "nothing found",
                  checked, devices[report->device], report->seconds);
}

static const char *library_races_text(const LibraryRaces *races)
{
    const char *library = path_from_here(races->library);
    return phrase("%s inside %s, on its own memory, not shown (--own-code=%s shows %s)",
                  phrase_count(races->count, "race"), library, library,
                  races->count == 1 ? "it" : "them");
}

const char *report_summary(const Report *report)
{
    const char **parts = NULL;
    arrput(parts, verdict(report));
    if (report->suppressed)
        arrput(parts, phrase("%s suppressed", phrase_count(report->suppressed, "finding")));
    FOR_EACH (races, report->library_races)
        arrput(parts, library_races_text(races));
    const char **omissions = report_omissions(report);
    FOR_EACH (omission, omissions)
        arrput(parts, *omission);
    if (report->failure && report->complete && !report_count(report, SEVERITY_ERROR))
        arrput(parts, phrase("the program itself failed with status %d", report->failure));
    const char *summary = phrase_joined(parts, "; ");
    arrfree(parts);
    return summary;
}

bool report_is_clean(const Report *report)
{
    return report->complete && !report->findings && !report->omissions &&
           !report->launches_unchecked;
}
