// A thread waits for requests, and forks a process to answer each. So no report sees cached sources
// or programs from an earlier one, which a later test may have rewritten.
#include "cli/interim.h"

#include "cli/cell_reports.h"
#include "cli/policy.h"
#include "cli/service.h"
#include "finding/watch.h"
#include "report/format/format.h"
#include "report/phrase.h"

#include <sys/wait.h>
#include <unistd.h>

static struct {
    const Options *options;
    const char *folder;
} service;

static void answer(int connection)
{
    char watch[NAME_MAX + 2];
    if (!fgets(watch, sizeof watch, fdopen(connection, "r")))
        return;
    watch[strcspn(watch, "/\n")] = '\0';
    Tally *tally = NEW(Tally);
    tally->settings = service.options->settings;
    tally->launches_checked = 1; // a test needs no notice that it launched nothing
    Finding **records = watch_take(phrase("%s/%s", service.folder, watch), tally);
    bool is_cell = starts_with(watch, "cell-");
    Report report = is_cell ? cell_reports_add(service.folder, records, tally)
                            : report_build(records, tally, (RunFacts){0});
    policy_apply(service.options, &report);

    FILE *reply = fdopen(connection, "w");
    const char *verdict = policy_fails(service.options, &report) ? "error" : "pass";
    fprintf(reply, "%s%c", report.complete ? verdict : "refused", '\0');
    report_write_findings(&report, reply, false);
    if (is_cell)
        report_write_remarks(&report, reply, false);
    fputc('\0', reply);
    if (is_cell)
        report_write_html_part(&report, reply);
    fflush(reply);
}

static void answer_in_child(int connection)
{
    pid_t answerer = fork();
    if (answerer == 0) {
        answer(connection);
        _exit(0);
    }
    if (answerer > 0)
        waitpid(answerer, NULL, 0);
}

static Service listener = {.answer = answer_in_child};

void interim_start(const Options *options, const char *folder)
{
    service.options = options;
    service.folder = folder;
    service_start(&listener, folder, "interim");
}

void interim_stop(void)
{
    service_stop(&listener);
}
