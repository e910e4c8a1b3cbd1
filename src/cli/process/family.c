// Walks down /proc, where each thread lists its children.
#include "cli/process/family.h"

#include "finding/channel.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

// Places in /proc/PID/stat, counted from the state, which follows the name.
enum { FIELD_SESSION = 3, FIELD_USER_TIME = 11, FIELD_SYSTEM_TIME, FIELD_THREADS = 17, FIELDS };

// A file of /proc has no size, so read_file() will not do. NULL if the process is gone.
static char *read_all(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *text = NULL;
    if (getdelim(&text, &(size_t){0}, '\0', file) < 0) {
        free(text);
        text = NULL;
    }
    fclose(file);
    return text;
}

static char *read_about(pid_t process, const char *name)
{
    char *path = must_format("/proc/%d/%s", process, name), *text = read_all(path);
    free(path);
    return text;
}

static void add_if_alive(Relative **family, pid_t process)
{
    char *status = read_about(process, "stat"), *maps = read_about(process, "maps");
    char *name = status ? strchr(status, '(') : NULL, *rest = name ? strrchr(name, ')') : NULL;
    if (rest) {
        Relative relative = {.id = process, .can_launch = maps && channel_is_marked_in(maps)};
        snprintf(relative.name, sizeof relative.name, "%.*s", (int)(rest - name - 1), name + 1);
        bool is_zombie = starts_with(rest, ") Z");
        rest += strlen(") Z");
        long long fields[FIELDS] = {0};
        for (int i = 1; i < FIELDS; i++)
            fields[i] = strtoll(rest, &rest, 10);
        relative.is_detached = fields[FIELD_SESSION] != getsid(0);
        relative.cpu_seconds = (double)(fields[FIELD_USER_TIME] + fields[FIELD_SYSTEM_TIME]) /
                               (double)sysconf(_SC_CLK_TCK);
        if (!is_zombie || fields[FIELD_THREADS] > 1)
            arrput(*family, relative);
    }
    free(status);
    free(maps);
}

static void add_children(Relative **family, pid_t parent)
{
    char *pattern = must_format("/proc/%d/task/*/children", parent);
    glob_t threads = {0};
    glob(pattern, GLOB_NOSORT, NULL, &threads);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char *children = read_all(threads.gl_pathv[i]), *rest = children;
        for (pid_t child; rest && (child = (pid_t)strtol(rest, &rest, 10)) > 0;)
            add_if_alive(family, child);
        free(children);
    }
    globfree(&threads);
    free(pattern);
}

// In a new namespace with the old /proc, the numbers there are those of other processes.
static bool proc_is_ours(void)
{
    char self[16] = "";
    return readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
}

Relative *family_list(void)
{
    Relative *family = NULL;
    if (proc_is_ours())
        add_children(&family, getpid());
    for (ptrdiff_t i = 0; i < arrlen(family); i++)
        add_children(&family, family[i].id);
    return family;
}

bool family_signal(int number)
{
    bool found = false;
    Relative *family = family_list();
    FOR_EACH (relative, family)
        if (relative->can_launch || !relative->is_detached)
            found |= kill(relative->id, number) == 0;
    arrfree(family);
    return found;
}
