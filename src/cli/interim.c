// A thread waits for requests, and forks a process to answer each. So no report sees cached sources
// or programs from an earlier one, which a later test may have rewritten.
#include "cli/interim.h"

#include "cli/policy.h"
#include "finding/watch.h"
#include "report/format/format.h"
#include "report/phrase.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static struct {
    const Options *options;
    const char *folder;
    int listener;
    bool is_running;
    pthread_t thread;
} service;

static Report report_round(const char *watch)
{
    Tally *tally = NEW(Tally);
    tally->settings = service.options->settings;
    tally->launches_checked = 1; // a test needs no notice that it launched nothing
    Finding **records = watch_take(phrase("%s/%s", service.folder, watch), tally);
    Report report = report_build(records, tally, (RunFacts){0});
    policy_apply(service.options, &report);
    return report;
}

static void answer(int connection)
{
    char watch[NAME_MAX + 2];
    if (!fgets(watch, sizeof watch, fdopen(connection, "r")))
        return;
    watch[strcspn(watch, "/\n")] = '\0';
    Report report = report_round(watch);
    bool fails = policy_fails(service.options, &report) || !report.complete;
    FILE *reply = fdopen(connection, "w");
    fputs(fails ? "fail\n" : "pass\n", reply);
    report_write_findings(&report, reply, false);
    fflush(reply);
}

static void *serve(UNUSED void *nothing)
{
    for (int connection; (connection = accept4(service.listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        pid_t answerer = fork();
        if (answerer == 0) {
            answer(connection);
            _exit(0);
        }
        close(connection);
        if (answerer > 0)
            waitpid(answerer, NULL, 0);
    }
    return NULL;
}

// A socket's path has a short limit, so the folder is named by a descriptor.
static bool listen_in(const char *folder)
{
    int opened = open(folder, O_PATH | O_CLOEXEC);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/interim", opened);
    bool is_bound = bind(service.listener, (struct sockaddr *)&address, sizeof address) == 0;
    close(opened);
    return is_bound && listen(service.listener, SOMAXCONN) == 0;
}

// Most runs ask for nothing, so a failure is left for the test runner to report.
void interim_start(const Options *options, const char *folder)
{
    service.options = options;
    service.folder = folder;
    service.listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    service.is_running =
        listen_in(folder) && pthread_create(&service.thread, NULL, serve, NULL) == 0;
    if (!service.is_running)
        close(service.listener);
}

void interim_stop(void)
{
    if (!service.is_running)
        return;
    shutdown(service.listener, SHUT_RDWR);
    pthread_join(service.thread, NULL);
    close(service.listener);
}
