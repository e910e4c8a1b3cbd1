// Runs a program as a debugger does, and fails where that would stop at a signal.
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **words)
{
    int status = 0;
    pid_t child = count > 1 ? fork() : -1;
    if (child == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        return execv(words[1], words + 1);
    }
    waitpid(child, &status, 0); // at its start
    ptrace(PTRACE_CONT, child, NULL, NULL);
    waitpid(child, &status, 0);
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    printf("stopped by signal %d\n", WSTOPSIG(status));
    kill(child, SIGKILL);
    return 1;
}
