// Runs the stages in order, and accounts for what the run left unchecked.
#include "report/report.h"

#include "report/explain.h"
#include "report/merge.h"

static Incident *resolve_all(Finding **records, const Tally *tally)
{
    Incident *incidents = NULL;
    FOR_EACH (record, records) {
        uint32_t counter = (*record)->counter;
        uint64_t count = counter < CHANNEL_MAX_FINDINGS ? tally->counts[counter] : 0;
        arrput(incidents, incident_resolve(*record, MAX(count, 1)));
    }
    for (size_t i = 0; i < CHANNEL_MAX_RUNNING; i++) {
        const RunningLaunch *running = &tally->running[i];
        if (running->process && running->position.cause == CAUSE_STILL_RUNNING)
            arrput(incidents, incident_resolve(&running->position, 1));
    }
    return incidents;
}

static void add_no_kernel_notice(Report *report)
{
    ReportFinding notice = {
        .kind = KIND_NOTICE,
        .severity = SEVERITY_NONE,
        .count = 1,
        .message = "the program launched no kernel, so nothing was checked. Give it the arguments "
                   "and input with which it reaches a launch.",
    };
    arrput(report->notices, notice);
}

static void add_omissions(Report *report, const Tally *tally, RunFacts run)
{
    if (report->launches_unchecked)
        arrput(report->omissions,
               phrase("%s not checked", phrase_count(report->launches_unchecked, "launch")));
    if (tally->findings > CHANNEL_MAX_FINDINGS)
        arrput(report->omissions,
               phrase("only the first %d distinct observations were kept", CHANNEL_MAX_FINDINGS));

    const char *ending = NULL;
    if (run.interrupted)
        ending = "the run was interrupted";
    else if (run.signal)
        ending =
            phrase("the program was ended by signal %d (%s)", run.signal, strsignal(run.signal));
    else if (report->notices)
        ending = "the run was cut short";
    if (ending)
        arrput(report->omissions, phrase("%s, so the rest was not checked", ending));
}

Report report_build(Finding **records, const Tally *tally, RunFacts run)
{
    Report report = {
        .device = "cpu",
        .launches_checked = tally->launches_checked,
        .launches_unchecked = tally->launches_unchecked,
        .seconds = run.seconds,
    };
    Incident *mistakes = merge_incidents(resolve_all(records, tally));
    FOR_EACH (mistake, mistakes) {
        ReportFinding finding = explain(mistake);
        if (finding.kind == KIND_NOTICE)
            arrput(report.notices, finding);
        else
            arrput(report.findings, finding);
    }

    add_omissions(&report, tally, run);
    report.complete = report.launches_checked && !report.launches_unchecked && !report.notices;
    bool has_reason = report.omissions || report_count(&report, SEVERITY_ERROR);
    if (!report.launches_checked && !has_reason)
        add_no_kernel_notice(&report);
    return report;
}

uint64_t report_count(const Report *report, Severity severity)
{
    uint64_t count = 0;
    FOR_EACH (finding, report->findings)
        count += finding->severity == severity;
    return count;
}

const char *report_severity_name(Severity severity)
{
    static const char *const names[] = {
        [SEVERITY_ERROR] = "error", [SEVERITY_WARNING] = "warning", [SEVERITY_NONE] = "notice"};
    return names[severity];
}
