// Starts threads, and reads the state of others from /proc.
#include "runtime/process/threads.h"

#include "base/thread.h"
#include "finding/channel.h"

#include <dirent.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

void threads_start(void *(*body)(void *))
{
    int error = thread_start(body);
    if (error)
        channel_refuse(
            NULL, "warpcheck could not start a thread: %s; raise `ulimit -u`, or free some memory",
            strerror(error));
}

static void *(*watcher_body)(void *);
static _Atomic pid_t watcher;

static void *run_watcher(void *unused)
{
    watcher = gettid();
    return watcher_body(unused);
}

void threads_start_watcher(void *(*body)(void *))
{
    watcher_body = body;
    watcher = 0;
    threads_start(run_watcher);
    while (!watcher)
        sched_yield();
}

// The file gives the number of the system call that the thread is in, and then its arguments.
static bool is_blocked(const char *thread)
{
    enum { NUMBER, FUTEX_TIMEOUT = 4, FIELDS };
    char path[PATH_MAX], line[256] = "";
    snprintf(path, sizeof path, "/proc/self/task/%s/syscall", thread);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char *at = fgets(line, sizeof line, file);
    fclose(file);

    uint64_t fields[FIELDS] = {0};
    for (int i = 0; at && i < FIELDS; i++)
        fields[i] = strtoull(at, &at, 0);
    return fields[NUMBER] == SYS_futex && fields[FUTEX_TIMEOUT] == 0;
}

static bool holds_for_all(bool (*test)(const char *thread, int argument), int argument)
{
    DIR *folder = opendir("/proc/self/task");
    if (!folder)
        return false;
    bool holds = true;
    for (struct dirent *entry = NULL; holds && (entry = readdir(folder));)
        holds = *entry->d_name == '.' || test(entry->d_name, argument);
    closedir(folder);
    return holds;
}

static bool is_own_or_blocked(const char *thread, int own)
{
    long number = strtol(thread, NULL, 10);
    return number == own || number == watcher || is_blocked(thread);
}

bool threads_others_are_blocked(void)
{
    return holds_for_all(is_own_or_blocked, gettid());
}

static uint64_t status_field(const char *thread, const char *field, int radix, uint64_t otherwise)
{
    char path[PATH_MAX], line[256];
    snprintf(path, sizeof path, "/proc/self/task/%s/status", thread);
    FILE *file = fopen(path, "re");
    uint64_t value = otherwise;
    while (file && fgets(line, sizeof line, file))
        if (starts_with(line, field))
            value = strtoull(line + strlen(field), NULL, radix);
    if (file)
        fclose(file);
    return value;
}

static bool takes_signal(const char *thread, int number)
{
    return !(status_field(thread, "SigBlk:", 16, UINT64_MAX) >> (number - 1) & 1);
}

bool threads_any_blocks(int number)
{
    return !holds_for_all(takes_signal, number);
}

static bool is_untraced(const char *thread, UNUSED int nothing)
{
    return status_field(thread, "TracerPid:", 10, 0) == 0;
}

bool threads_are_traced(void)
{
    return access("/proc/self/task", R_OK) == 0 && !holds_for_all(is_untraced, 0);
}
