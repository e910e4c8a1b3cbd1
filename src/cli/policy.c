// Suppressions come first, so that a suppressed warning never becomes an error.
#include "cli/policy.h"

void policy_apply(const Options *options, Report *report)
{
    suppressions_apply(options->suppressions, report);
    FOR_EACH (finding, report->findings)
        finding->severity = options->warnings_are_errors ? SEVERITY_ERROR : finding->severity;
}

bool policy_fails(const Options *options, const Report *report)
{
    return report_count(report, SEVERITY_ERROR) && options->error_status;
}
