// Starts threads, and reads the state of others from /proc.
#include "runtime/process/threads.h"

#include "base/thread.h"
#include "finding/channel.h"

#include <dirent.h>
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

bool threads_others_are_blocked(void)
{
    DIR *folder = opendir("/proc/self/task");
    if (!folder)
        return false;
    bool blocked = true;
    for (struct dirent *entry = NULL; blocked && (entry = readdir(folder));) {
        long thread = strtol(entry->d_name, NULL, 10);
        blocked = thread == 0 || thread == gettid() || is_blocked(entry->d_name);
    }
    closedir(folder);
    return blocked;
}
