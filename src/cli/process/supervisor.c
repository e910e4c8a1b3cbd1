// Signals stay blocked and are taken one at a time, so there is no handler and no moment at which a
// signal can end the command early.
#include "cli/process/supervisor.h"

#include "cli/fail.h"
#include "cli/process/family.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

// Sent between the two processes. Real-time signals arrive after any pending ordinary signal.
#define SIGNAL_ECHO SIGRTMIN
#define SIGNAL_ORPHANED (SIGRTMIN + 1)

static const struct {
    int number;
    bool asks_to_stop;
} passed_signals[] = {
    {SIGINT, true},   {SIGTERM, true},  {SIGHUP, true},   {SIGQUIT, true},
    {SIGUSR1, false}, {SIGUSR2, false}, {SIGALRM, false},
};

static sigset_t awaited, stopping, original_mask;
static pid_t users_process, job;

void supervisor_hold_signals(void)
{
    sigemptyset(&awaited);
    sigemptyset(&stopping);
    for (size_t i = 0; i < COUNT_OF(passed_signals); i++) {
        int number = passed_signals[i].number;
        struct sigaction action;
        sigaction(number, NULL, &action);
        sigaddset(&awaited, number);
        // A signal that the child will ignore, as under nohup, must not stop its launches.
        if (passed_signals[i].asks_to_stop && action.sa_handler != SIG_IGN)
            sigaddset(&stopping, number);
    }
    signal(SIGCHLD, SIG_DFL);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGNAL_ECHO);
    sigaddset(&awaited, SIGNAL_ORPHANED);

    sigset_t blocked = awaited;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ); // so that a write past `ulimit -f` fails, and can be explained
    sigprocmask(SIG_BLOCK, &blocked, &original_mask);
}

const sigset_t *supervisor_original_mask(void)
{
    return &original_mask;
}

pid_t supervisor_job(void)
{
    return job;
}

// --- The user's process

// This process may have had children before it ran warpcheck, so it kills only CUDA processes.
static _Noreturn void outlive_supervisor(int number)
{
    Relative *family = family_list();
    FOR_EACH (relative, family)
        if (relative->can_launch)
            kill(relative->id, SIGKILL);
    arrfree(family);
    fail("its own process was ended by signal %d (%s), so the run was not checked.", number,
         strsignal(number));
}

// A shell leaves its loop or script only if the command itself died of the signal.
static void end_by_ctrl_c(void)
{
    raise(SIGINT);
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
}

static _Noreturn void serve(pid_t supervisor)
{
    int status = 0;
    bool had_ctrl_c = false;
    do {
        siginfo_t received;
        int number = sigwaitinfo(&awaited, &received);
        had_ctrl_c |= number == SIGINT && received.si_code == SI_KERNEL;
        if (number > 0 && number != SIGCHLD)
            sigqueue(supervisor, number, (union sigval){.sival_int = received.si_code});
    } while (waitpid(supervisor, &status, WNOHANG) == 0);
    if (WIFSIGNALED(status))
        outlive_supervisor(WTERMSIG(status));
    if (had_ctrl_c && WEXITSTATUS(status) == 128 + SIGINT)
        end_by_ctrl_c();
    exit(WEXITSTATUS(status));
}

// --- The supervisor

static void leave_job(void)
{
    // A group from outside a container has no number there, and the program could not rejoin it.
    job = getpgrp();
    if (job)
        setpgid(0, 0);
    sigset_t from_background; // so that it may still write to the terminal
    sigemptyset(&from_background);
    sigaddset(&from_background, SIGTTOU);
    sigprocmask(SIG_BLOCK, &from_background, NULL);
}

void supervisor_start(void)
{
    users_process = getpid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t supervisor = fork();
    if (supervisor < 0)
        fail("cannot start a process: %m. End some others, or raise `ulimit -u`.");
    if (supervisor > 0)
        serve(supervisor);

    leave_job();
    prctl(PR_SET_NAME, "warp-keeper"); // which `killall -9 warpcheck` spares
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGNAL_ORPHANED);
}

static bool is_orphan(void)
{
    return getppid() != users_process;
}

// Whether a terminal sends this signal to the whole job. A hangup goes only to the session leader.
static bool is_sent_to_job(int number)
{
    return number == SIGHUP ? getsid(0) != users_process : number == SIGINT || number == SIGQUIT;
}

Event supervisor_await(double seconds)
{
    time_t whole = (time_t)seconds;
    struct timespec timeout = {whole, (long)((seconds - (double)whole) * 1e9)};
    siginfo_t received;
    int number = sigtimedwait(&awaited, &received, &timeout);
    if (is_orphan())
        return (Event){.kind = EVENT_KILLED};
    if (number < 0 || number == SIGCHLD || number >= SIGRTMIN)
        return (Event){.kind = EVENT_NONE};
    int code = received.si_code == SI_QUEUE ? received.si_int : received.si_code;
    return (Event){sigismember(&stopping, number) ? EVENT_STOP : EVENT_SIGNAL, number,
                   code == SI_KERNEL && is_sent_to_job(number)};
}

void supervisor_catch_up(void)
{
    sigset_t answers;
    sigemptyset(&answers);
    sigaddset(&answers, SIGNAL_ECHO);
    sigaddset(&answers, SIGNAL_ORPHANED);
    if (!is_orphan() && kill(users_process, SIGNAL_ECHO) == 0)
        sigtimedwait(&answers, NULL, &(struct timespec){.tv_sec = 1});
}
