// A run lasts until the child has ended, and then while processes that it left behind still work
// with CUDA. Other leftover processes may be servers that are meant to stay, so they are ended only
// if the run is cut short.
#include "cli/process/child.h"

#include "cli/process/family.h"
#include "cli/process/memory_watch.h"
#include "cli/process/supervisor.h"
#include "report/phrase.h"

#include <fcntl.h>
#include <math.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIMEOUT_SECONDS 5.0 // for a process to show work, or to end when it is told to
#define LEAST_WORK_SECONDS 0.1
#define POLL_SECONDS 0.02

enum { MOST_NAMED = 3 };

typedef struct {
    const Child *child;
    pid_t process; // 0 once it has ended
    bool is_killed;
    ChildEnd end;
} Run;

// --- Starting

static char **environment_with(char **variables)
{
    char **all = NULL;
    FOR_EACH (variable, variables)
        arrput(all, *variable);
    for (char **inherited = environ; *inherited; inherited++) {
        bool overridden = false;
        FOR_EACH (variable, variables)
            overridden |= strncmp(*inherited, *variable, strcspn(*variable, "=") + 1) == 0;
        if (!overridden)
            arrput(all, *inherited);
    }
    arrput(all, NULL);
    return all;
}

static int start(const Child *child, pid_t *process)
{
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, supervisor_original_mask());
    // A tool gets a process group, so that a signal reaches the compilers that it starts. The
    // program joins the user's job, which has the terminal.
    posix_spawnattr_setpgroup(&attributes, child->is_tool ? 0 : supervisor_job());
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK |
                                 (child->is_tool || supervisor_job() ? POSIX_SPAWN_SETPGROUP : 0));

    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    if (child->is_tool) {
        posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        if (child->is_quiet)
            posix_spawn_file_actions_addopen(&streams, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
        posix_spawn_file_actions_adddup2(&streams, STDERR_FILENO, STDOUT_FILENO);
    }

    char **environment = environment_with(child->variables);
    int error =
        posix_spawnp(process, child->words[0], &streams, &attributes, child->words, environment);
    arrfree(environment);
    posix_spawn_file_actions_destroy(&streams);
    posix_spawnattr_destroy(&attributes);
    return error;
}

// --- Waiting

static void handle(Run *run, Event event)
{
    run->is_killed |= event.kind == EVENT_KILLED;
    run->end.facts.interrupted |= event.kind == EVENT_STOP || run->is_killed;
    if (run->end.facts.interrupted && run->child->tally)
        run->child->tally->interrupted = true;
    if (event.kind == EVENT_NONE || !run->process)
        return;
    int number = run->is_killed ? SIGKILL : event.signal;
    if (run->child->is_tool)
        kill(-run->process, number);
    else if (!event.is_from_terminal)
        kill(run->process, number);
}

// False if no descendant is left.
static bool reap(Run *run)
{
    int status = 0;
    pid_t ended = 0;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
        if (ended != run->process)
            continue;
        run->process = 0;
        run->end.facts.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        run->end.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    }
    return ended == 0;
}

// For --stop-after. No handler gets to run, since it could take the cut for a failure.
static void stop(Run *run)
{
    run->end.facts.is_stopped = true;
    if (run->process)
        kill(run->process, SIGKILL);
    family_signal(SIGKILL);
}

static void await(Run *run, double seconds)
{
    const Tally *tally = run->child->tally;
    if (tally && tally->is_stopped)
        stop(run);
    if (tally && tally->settings.stop_after)
        seconds = MIN(seconds, POLL_SECONDS);
    double pause = tally ? memory_watch_look(&tally->settings, &run->end.facts.notice) : seconds;
    handle(run, supervisor_await(MIN(pause, seconds)));
}

// Ctrl-C can end the child before the supervisor has heard of it.
static void catch_up(Run *run)
{
    supervisor_catch_up();
    for (Event event = supervisor_await(0); !run->is_killed && event.kind;
         event = supervisor_await(0))
        handle(run, event);
}

// --- What the child leaves running

// As in "server (process 812)". NULL if there is none.
static const char *names_of_leftovers(bool can_launch)
{
    const char **names = NULL;
    Relative *family = family_list();
    size_t count = 0;
    FOR_EACH (relative, family)
        if (relative->can_launch == can_launch && ++count <= MOST_NAMED)
            arrput(names, phrase("%s (process %d)", phrase_utf8(relative->name), relative->id));
    if (count > MOST_NAMED)
        arrput(names, phrase("%zu more", count - MOST_NAMED));
    const char *list = names ? phrase_list(names) : NULL;
    arrfree(names);
    arrfree(family);
    return list;
}

// A number that changes whenever a kernel is launched, or a CUDA process runs, starts or ends.
static double signs_of_work(const Tally *tally)
{
    double signs = (double)(tally->launches_checked + tally->launches_skipped);
    Relative *family = family_list();
    FOR_EACH (relative, family)
        signs += relative->can_launch ? 1 + relative->cpu_seconds : 0;
    arrfree(family);
    return signs;
}

static void await_leftovers(Run *run)
{
    const Tally *tally = run->child->tally;
    double before = (double)(tally->launches_checked + tally->launches_skipped);
    for (bool has_told = false;;) {
        for (double end = seconds_on(CLOCK_MONOTONIC) + TIMEOUT_SECONDS;
             seconds_on(CLOCK_MONOTONIC) < end;) {
            if (!reap(run) || run->end.facts.interrupted || run->end.facts.is_stopped)
                return;
            await(run, TIMEOUT_SECONDS);
        }
        double signs = signs_of_work(tally);
        if (fabs(signs - before) < LEAST_WORK_SECONDS)
            return;
        before = signs;
        const char *names = has_told ? NULL : names_of_leftovers(true);
        if (names)
            fprintf(stderr, "warpcheck: the program has ended; waiting for %s\n",
                    phrase_printable(names));
        has_told |= names != NULL;
    }
}

static void end_leftovers(Run *run)
{
    // A status of 0 from the program would hide that these were stopped.
    const char *launchers =
        run->end.status || run->end.facts.is_stopped ? NULL : names_of_leftovers(true);
    if (launchers && !run->end.facts.notice)
        run->end.facts.notice = phrase("the run was stopped before %s had ended.", launchers);
    family_signal(run->is_killed ? SIGKILL : SIGTERM);
    double start = seconds_on(CLOCK_MONOTONIC);
    for (int number = 0; reap(run) && family_signal(number);) {
        await(run, POLL_SECONDS);
        double waited = seconds_on(CLOCK_MONOTONIC) - start;
        if (waited > 2 * TIMEOUT_SECONDS) // stuck in a system call
            return;
        number = run->is_killed || waited > TIMEOUT_SECONDS ? SIGKILL : 0;
    }
}

static void tell_of_leftovers(RunFacts *facts)
{
    const char *launchers = names_of_leftovers(true), *others = names_of_leftovers(false);
    if (launchers && !facts->notice)
        facts->notice =
            phrase("the program left %s running with CUDA, idle and from now on "
                   "unchecked. To check a server, run it in the foreground, and stop it "
                   "when its clients are done.",
                   launchers);
    if (others)
        facts->omission = phrase("%s left running, and not checked from now on", others);
}

ChildEnd child_run(const Child *child)
{
    double started = seconds_on(CLOCK_MONOTONIC);
    Run run = {.child = child};
    run.end.start_error = start(child, &run.process);
    if (run.end.start_error)
        return run.end;
    while (reap(&run) && run.process)
        await(&run, TIMEOUT_SECONDS);
    catch_up(&run);

    if (!child->is_tool && !run.end.facts.notice && !run.end.facts.is_stopped)
        await_leftovers(&run);
    if (run.end.facts.is_stopped) {
        end_leftovers(&run);
        run.end.status = run.end.facts.signal = 0;
    }
    if (reap(&run) && (run.end.facts.interrupted || run.end.facts.signal || run.end.facts.notice))
        end_leftovers(&run);
    if (reap(&run))
        tell_of_leftovers(&run.end.facts);
    run.end.facts.seconds = seconds_on(CLOCK_MONOTONIC) - started;
    return run.end;
}
