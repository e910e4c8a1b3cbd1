// Runs the stages in order, and accounts for what the run left unchecked.
#include "report/report.h"

#include "report/edit/apply.h"
#include "report/explain/explain.h"
#include "report/explain/proof.h"
#include "report/infer/ownership.h"
#include "report/infer/plain_wait.h"
#include "report/infer/trial.h"
#include "report/merge.h"

const char *const report_device_names[] = {"", "cpu", "gpu", "both"};

// Older libraries, PyCUDA among them, reduce within a warp through volatile. That stays a warning.
static bool is_library_lockstep_code(const Finding *record)
{
    if (record->cause != CAUSE_VOLATILE_FOR_SYNC)
        return false;
    Incident incident = incident_resolve(record, 1);
    return incident_apart(&incident) == APART_LANES && merge_is_library_warning(&incident);
}

static const Incident *profile_of(const Finding *record, Finding **records)
{
    FOR_EACH (other, records)
        if ((*other)->profile.is_known && (*other)->counter == record->counter &&
            (*other)->process == record->process &&
            (*other)->launch.number == record->launch.number) {
            Incident profile = incident_resolve(*other, 1);
            return must_copy(&profile, sizeof profile);
        }
    return NULL;
}

static Incident *resolve_all(Finding **records, const Tally *tally)
{
    Incident *incidents = NULL;
    FOR_EACH (record, records) {
        uint32_t counter = (*record)->counter;
        uint64_t count = counter < CHANNEL_MAX_FINDINGS ? tally->counts[counter] : 0;
        if ((*record)->proof.verdict || (*record)->profile.is_known || (*record)->repair.result ||
            (*record)->cause == CAUSE_DEVICES_COUNTED)
            continue;
        if (!is_library_lockstep_code(*record))
            (*record)->cause = proof_outcome(*record, records);
        arrput(incidents, incident_resolve(*record, MAX(count, 1)));
        if (arrlast(incidents).kind == KIND_GLOBAL_RACE ||
            arrlast(incidents).kind == KIND_SHARED_RACE)
            plain_wait_locate(&arrlast(incidents));
        arrlast(incidents).profile = profile_of(*record, records);
        arrlast(incidents).is_last_launch =
            (*record)->launch.number == tally->launches_checked + tally->launches_skipped;
    }
    for (size_t i = 0; i < CHANNEL_MAX_RUNNING && !tally->is_stopped; i++) {
        const RunningLaunch *running = &tally->running[i];
        if (running->process && running->position.cause == CAUSE_STILL_RUNNING)
            arrput(incidents, incident_resolve(&running->position, 1));
    }
    return incidents;
}

static const char *why_no_kernel(const Report *report, const Tally *tally, RunFacts run)
{
    if (report->launches_skipped && tally->launches_matched)
        return phrase("--launch-skip left out every launch, so nothing was checked. The run has "
                      "only %s.",
                      phrase_count(tally->launches_matched, "launch"));
    if (report->launches_skipped)
        return "the options left out every launch, so nothing was checked. --kernel-name and "
               "--kernel-name-exclude take a kernel's whole name, or a pattern such as 'scan*'.";
    const char *launched =
        report->launches_in_libraries ? "a kernel other than libraries' machine code" : "a kernel";
    if (run.runs_tests)
        return phrase("no test launched %s, so nothing was checked. See above whether the tests "
                      "that do were left out, were skipped or failed before their launch.",
                      launched);
    if (run.failure)
        return phrase("the program failed with status %d before it launched %s, so nothing was "
                      "checked. Its own output should say why.",
                      run.failure, launched);
    if (report->launches_in_libraries)
        return "the program launched only libraries' kernels, which cannot be checked. Give it the "
               "arguments and input with which it reaches one of its own.";
    return "the program launched no kernel, so nothing was checked. Give it the arguments and "
           "input with which it reaches a launch.";
}

static void add_notice(Report *report, const char *message)
{
    ReportFinding notice = {KIND_NOTICE, SEVERITY_NONE, message, .count = 1};
    arrput(report->notices, notice);
}

// Why the run's processes did not all get to their end, where no record says so; else NULL.
static const char *unrecorded_ending(const Tally *tally)
{
    if (tally->processes_failed)
        return "warpcheck ran out of memory in a process";
    if (tally->work_under_way && !tally->is_stopped)
        return "a process was ended in the middle of a launch or copy";
    if (tally->processes_over_capacity)
        return "the program launched nothing after it was refused memory";
    return NULL;
}

static void add_omissions(Report *report, const Tally *tally, RunFacts run, bool is_cut_short)
{
    if (tally->findings > CHANNEL_MAX_FINDINGS)
        arrput(report->omissions,
               phrase("only the first %d distinct observations were kept", CHANNEL_MAX_FINDINGS));
    if (tally->records_lost)
        arrput(report->omissions,
               phrase("%s could not be saved, for lack of file descriptors or disk space",
                      phrase_count(tally->records_lost, "observation")));

    const char *ending = unrecorded_ending(tally);
    if (run.is_stopped && !ending)
        ending = phrase("stopped as --stop-after=%" PRIu64 " asks", tally->settings.stop_after);
    if (run.interrupted)
        ending = "the run was interrupted";
    else if (run.signal && !run.notice)
        ending =
            phrase("the program was ended by signal %d (%s)", run.signal, strsignal(run.signal));
    else if (is_cut_short || run.notice)
        ending = "the run was cut short";
    if (ending)
        arrput(report->omissions, phrase("%s, so the rest was not checked", ending));
}

// Whether the user's own code has asked for the number of devices, as opposed to a library.
static bool has_counted_devices(Finding **records)
{
    FOR_EACH (record, records) {
        if ((*record)->cause != CAUSE_DEVICES_COUNTED)
            continue;
        const Spot *call = incident_resolve(*record, 1).subject;
        if (!call->in_library && !call->inside)
            return true;
    }
    return false;
}

static void settle_edits(ReportFinding *finding)
{
    bool is_safe = !edits_overlap(finding->edits, finding->edits);
    FOR_EACH (edit, finding->edits)
        is_safe &= path_is_users(edit->file);
    finding->changes = is_safe ? changes_of(finding->edits, LINES_OF_COMPILER) : NULL;
    if (!finding->changes)
        arrfree(finding->edits);
}

Report report_build(Finding **records, const Tally *tally, RunFacts run)
{
    uint64_t unchecked = tally->launches_unchecked + (run.is_stopped ? 0 : tally->launches_queued);
    Report report = {
        .device = tally->settings.engine == ENGINE_GPU ? RAN_ON_GPU : RAN_ON_CPU,
        .launches_checked = run.is_stopped ? tally->launches_ended : tally->launches_checked,
        .library_calls = tally->library_calls,
        .launches_unchecked = unchecked + tally->launches_skipped + tally->launches_in_libraries,
        .launches_skipped = tally->launches_skipped,
        .launches_in_libraries = tally->launches_in_libraries,
        .seconds = run.seconds,
        .failure = run.failure,
    };
    _Atomic ExemptionSet applied = tally->exemptions;
    exemptions_note_in(&applied);
    Incident *mistakes = merge_incidents(resolve_all(records, tally));
    bool is_cut_short = false, has_survived = false;
    size_t refusals = 0; // of memory, from which a program may recover
    FOR_EACH (mistake, mistakes) {
        Cause cause = mistake->record->cause;
        const char *library = ownership_of_race(mistake);
        if (exempt(EXEMPT_LIBRARY_RACE, library)) {
            report_add_library_races(&report, library, 1);
            continue;
        }
        refusals += cause == CAUSE_OVER_CAPACITY;
        has_survived |= mistake->record->is_survived;
        is_cut_short |= (cause == CAUSE_UNSUPPORTED && !mistake->record->is_survived) ||
                        cause == CAUSE_STILL_RUNNING;
        mistake->likely_cause = merge_likely_cause(mistake, mistakes);
        mistake->trials = trials_of(mistake, records, tally->settings.engine != ENGINE_CPU);
        ReportFinding finding = explain(mistake);
        if (cause == CAUSE_STILL_RUNNING && run.notice) // which gives the real reason
            arrfree(finding.notes);
        finding.proof = proof_text(mistake, records);
        if (finding.kind == KIND_NOTICE)
            arrput(report.notices, finding);
        else if (finding.severity == SEVERITY_REMARK)
            arrput(report.remarks, finding);
        else
            arrput(report.findings, finding);
    }
    FOR_EACH (finding, report.findings)
        settle_edits(finding);
    exemptions_note_in(NULL);
    report.exemptions = applied;
    if (run.notice)
        add_notice(&report, run.notice);

    if (has_survived)
        arrput(report.omissions, "the rest of each test or cell with a refusal was not checked");
    add_omissions(&report, tally, run, is_cut_short);
    bool has_lost_some = tally->records_lost || tally->findings > CHANNEL_MAX_FINDINGS;
    bool has_checked =
        report.launches_checked || (report.library_calls && !report.launches_unchecked);
    bool is_checked = has_checked && !unchecked && !has_lost_some && !unrecorded_ending(tally) &&
                      arrlenu(report.notices) == refusals;
    report.was_only_stopped = is_checked && (run.signal || run.interrupted);
    report.complete = is_checked && !report.was_only_stopped;
    bool has_reason = report.omissions || unchecked || report_count(&report, SEVERITY_ERROR);
    if (!has_checked && !has_reason)
        add_notice(&report, why_no_kernel(&report, tally, run));
    if (refusals && !tally->processes_over_capacity)
        arrput(report.omissions, "the program went on without some memory that it asked for");
    if (run.omission)
        arrput(report.omissions, run.omission);
    if (has_counted_devices(records))
        arrput(report.omissions, "the program was shown only 1 device; --devices=2 "
                                 "runs its code for more");
    return report;
}

const char **report_omissions(const Report *report)
{
    static const char *const fates[] = {"not checked", "left out as asked",
                                        "of libraries' kernels not checked"};
    uint64_t excused = report->launches_skipped + report->launches_in_libraries;
    uint64_t counts[] = {report->launches_unchecked - MIN(excused, report->launches_unchecked),
                         report->launches_skipped, report->launches_in_libraries};
    const char **all = NULL;
    for (size_t i = 0; i < COUNT_OF(fates); i++)
        if (counts[i])
            arrput(all, phrase("%s %s", phrase_count(counts[i], "launch"), fates[i]));
    FOR_EACH (omission, report->omissions)
        arrput(all, *omission);
    return all;
}

void report_add_library_races(Report *report, const char *library, uint64_t count)
{
    FOR_EACH (races, report->library_races)
        if (strcmp(races->library, library) == 0) {
            races->count = MIN(races->count + count, INT64_MAX);
            return;
        }
    arrput(report->library_races, ((LibraryRaces){library, count}));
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
    static const char *const names[] = {[SEVERITY_ERROR] = "error",
                                        [SEVERITY_WARNING] = "warning",
                                        [SEVERITY_REMARK] = "remark",
                                        [SEVERITY_NONE] = "notice"};
    return names[severity];
}
