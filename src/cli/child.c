// Signals stay blocked and are taken one at a time with sigwaitinfo(), so there is no handler and
// no moment at which one can end the command early.
#include "cli/child.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct {
    int number;
    bool asks_to_stop;
} passed_signals[] = {
    {SIGINT, true},   {SIGTERM, true},  {SIGHUP, true},   {SIGQUIT, true},
    {SIGUSR1, false}, {SIGUSR2, false}, {SIGALRM, false},
};

static sigset_t awaited, stopping, original_mask;

void child_hold_signals(void)
{
    sigemptyset(&awaited);
    sigemptyset(&stopping);
    for (size_t i = 0; i < COUNT_OF(passed_signals); i++) {
        int number = passed_signals[i].number;
        struct sigaction action;
        sigaction(number, NULL, &action);
        sigaddset(&awaited, number);
        // One that the child will ignore, as under nohup, must not stop its launches.
        if (passed_signals[i].asks_to_stop && action.sa_handler != SIG_IGN)
            sigaddset(&stopping, number);
    }
    signal(SIGCHLD, SIG_DFL);
    sigaddset(&awaited, SIGCHLD);

    sigset_t blocked = awaited;
    sigaddset(&blocked, SIGPIPE);
    sigprocmask(SIG_BLOCK, &blocked, &original_mask);
}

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
    posix_spawnattr_setsigmask(&attributes, &original_mask);
    // A tool gets a process group, so that a signal reaches the compilers that it starts.
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | (child->is_tool ? POSIX_SPAWN_SETPGROUP : 0));

    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    if (child->is_tool) {
        posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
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

static void pass_on(const Child *child, pid_t process, const siginfo_t *received)
{
    if (child->is_tool)
        kill(-process, received->si_signo);
    else if (received->si_code != SI_KERNEL) // the terminal has already told the whole group
        kill(process, received->si_signo);
}

ChildEnd child_run(const Child *child)
{
    pid_t process = 0;
    ChildEnd end = {.start_error = start(child, &process)};
    if (end.start_error)
        return end;

    int status = 0;
    do {
        siginfo_t received;
        int number = sigwaitinfo(&awaited, &received);
        if (number < 0 || number == SIGCHLD)
            continue;
        end.interrupted |= sigismember(&stopping, number);
        if (end.interrupted && child->interrupted)
            *child->interrupted = true;
        pass_on(child, process, &received);
    } while (waitpid(process, &status, WNOHANG) == 0);

    end.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    end.status = end.signal ? 128 + end.signal : WEXITSTATUS(status);
    return end;
}
