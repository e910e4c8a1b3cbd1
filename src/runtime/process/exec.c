// Keeps the programs that a process starts under warpcheck, whatever environment it gives them.
// Without this, `env -i ./app`, or a script that sets LD_LIBRARY_PATH or PYTHONPATH, would run
// kernels unchecked and unseen.
//
// The exec calls may be made after vfork or in a signal handler, so they use only the stack.
#include "finding/watch.h"
#include "runtime/process/stand_in.h"

#include <alloca.h>
#include <dlfcn.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum { LIBRARY_PATH, PYTHON_PATH, PRELOAD, SANITIZER_OPTIONS, LIST_COUNT };

// The variables that hold a list, and warpcheck's item in each. preload.c puts them there.
static struct {
    const char *prefix;
    char *item;
} lists[LIST_COUNT] = {
    [LIBRARY_PATH] = {"LD_LIBRARY_PATH="},
    [PYTHON_PATH] = {"PYTHONPATH="},
    [PRELOAD] = {"LD_PRELOAD="},
    [SANITIZER_OPTIONS] = {"ASAN_OPTIONS=", CHANNEL_ASAN_OPTION},
};

static char *channel;        // NULL outside a run
static char **own_variables; // each NAME=VALUE whose name starts with WARPCHECK_, but the watch

// --- The environment

static const char *value_in(char *const *environment, const char *prefix)
{
    for (; environment && *environment; environment++)
        if (starts_with(*environment, prefix))
            return *environment + strlen(prefix);
    return NULL;
}

static void remember_items(void)
{
    Dl_info library = {0};
    dladdr(lists, &library);
    const char *path = library.dli_fname, *name = strrchr(path, '/');
    if (!name)
        return;
    lists[PRELOAD].item = must_format("%s", name + 1);
    char *folder = lists[LIBRARY_PATH].item = must_format("%.*s", (int)(name - path), path);
    lists[PYTHON_PATH].item = must_format("%.*spython", (int)(basename(folder) - folder), folder);
    channel = must_format("%s", getenv(CHANNEL_VARIABLE));
}

__attribute__((constructor)) static void remember_environment(void)
{
    if (!getenv(CHANNEL_VARIABLE))
        return;
    for (char **variable = environ; *variable; variable++)
        if (starts_with(*variable, "WARPCHECK_") && !starts_with(*variable, WATCH_VARIABLE "="))
            arrput(own_variables, must_format("%s", *variable));
    remember_items();
}

static size_t count_of(char *const *words)
{
    size_t count = 0;
    while (words && words[count])
        count++;
    return count;
}

static size_t most_variables(char *const *given)
{
    return count_of(given) + arrlenu(own_variables) + LIST_COUNT + 2; // the watch, and NULL
}

static size_t bytes_to_restore(char *const *given)
{
    size_t bytes = most_variables(given) * sizeof(char *);
    for (int i = 0; channel && i < LIST_COUNT; i++)
        bytes += strlen(lists[i].prefix) + strlen(lists[i].item) +
                 strlen(value_in(given, lists[i].prefix) ?: "") + sizeof ":";
    return bytes;
}

// A folder must come first, or another driver or sitecustomize would win.
static char *write_folders(char *text, const char *item, const char *value)
{
    if (starts_with(value, item) && strcspn(value + strlen(item), ":") == 0)
        return stpcpy(text, value);
    return stpcpy(stpcpy(stpcpy(text, item), *value ? ":" : ""), value);
}

// Our library goes last. Any other libcuda.so is dropped, since the loader would confuse the two.
static char *write_libraries(char *text, const char *item, const char *value)
{
    for (size_t length; (length = strcspn(value += strspn(value, ": "), ": ")); value += length) {
        char *end = mempcpy(text, value, length);
        *end = '\0';
        if (!starts_with(basename(text), "libcuda.so"))
            text = stpcpy(end, ":");
    }
    return stpcpy(text, item);
}

static bool is_list(const char *variable)
{
    bool found = false;
    for (int i = 0; i < LIST_COUNT; i++)
        found |= starts_with(variable, lists[i].prefix);
    return found;
}

// The given environment with warpcheck's variables restored, in a buffer of bytes_to_restore().
static char *const *restore(char *const *given, void *buffer)
{
    const char *given_channel = value_in(given, CHANNEL_VARIABLE "=");
    if (!channel || (given_channel && strcmp(given_channel, channel) != 0))
        return given; // another warpcheck has started within this one
    char **restored = buffer, **next = restored, *text = (char *)(restored + most_variables(given));
    for (char *const *variable = given; variable && *variable; variable++)
        if (!is_list(*variable))
            *next++ = *variable;
    for (int i = 0; i < LIST_COUNT; i++) {
        *next++ = text;
        text = stpcpy(text, lists[i].prefix);
        const char *value = value_in(given, lists[i].prefix) ?: "";
        text = (i == PRELOAD ? write_libraries : write_folders)(text, lists[i].item, value) + 1;
    }
    for (ptrdiff_t i = 0; !given_channel && i < arrlen(own_variables); i++)
        *next++ = own_variables[i];
    if (!value_in(given, WATCH_VARIABLE "="))
        *next++ = watch_variable();
    *next = NULL;
    return restored;
}

#define RESTORED(given) restore(given, alloca(bytes_to_restore(given)))

// For calls that start a shell from inside the C library, which use the process's own environment.
static void restore_own_environment(void)
{
    char *const *restored = RESTORED(environ);
    for (char *const *variable = restored; variable && *variable; variable++) {
        const char *there = value_in(environ, *variable);
        if (!there || *there)
            putenv(must_format("%s", *variable));
    }
}

// --- The calls

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved

STAND_IN int execve(const char *path, char *const words[], char *const environment[])
{
    return NEXT(execve)(path, words, RESTORED(environment));
}

STAND_IN int execvpe(const char *name, char *const words[], char *const environment[])
{
    return NEXT(execvpe)(name, words, RESTORED(environment));
}

STAND_IN int execveat(int folder, const char *path, char *const words[], char *const environment[],
                      int flags)
{
    return NEXT(execveat)(folder, path, words, RESTORED(environment), flags);
}

STAND_IN int fexecve(int file, char *const words[], char *const environment[])
{
    return NEXT(fexecve)(file, words, RESTORED(environment));
}

STAND_IN int execv(const char *path, char *const words[])
{
    return NEXT(execve)(path, words, RESTORED(environ));
}

STAND_IN int execvp(const char *name, char *const words[])
{
    return NEXT(execvpe)(name, words, RESTORED(environ));
}

static int exec_list(typeof(execve) *exec, const char *program, const char *first, va_list rest,
                     bool has_environment)
{
    size_t count = 0;
    va_list counted;
    va_copy(counted, rest);
    for (const char *word = first; word; word = va_arg(counted, char *))
        count++;
    va_end(counted);

    char *words[count + 1];
    words[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        words[i] = va_arg(rest, char *);
    char *const *environment = has_environment ? va_arg(rest, char **) : environ;
    return exec(program, words, RESTORED(environment));
}

#define EXEC_LIST(name, exec, has_environment)                                     \
    STAND_IN int name(const char *program, const char *first, ...)                 \
    {                                                                              \
        va_list rest;                                                              \
        va_start(rest, first);                                                     \
        int result = exec_list(NEXT(exec), program, first, rest, has_environment); \
        va_end(rest);                                                              \
        return result;                                                             \
    }

EXEC_LIST(execl, execve, false)
EXEC_LIST(execle, execve, true)
EXEC_LIST(execlp, execvpe, false)

STAND_IN int posix_spawn(pid_t *process, const char *path,
                         const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *attributes, char *const words[],
                         char *const environment[])
{
    return NEXT(posix_spawn)(process, path, actions, attributes, words, RESTORED(environment));
}

STAND_IN int posix_spawnp(pid_t *process, const char *name,
                          const posix_spawn_file_actions_t *actions,
                          const posix_spawnattr_t *attributes, char *const words[],
                          char *const environment[])
{
    return NEXT(posix_spawnp)(process, name, actions, attributes, words, RESTORED(environment));
}

STAND_IN int system(const char *command)
{
    restore_own_environment();
    return NEXT(system)(command);
}

STAND_IN FILE *popen(const char *command, const char *mode)
{
    restore_own_environment();
    return NEXT(popen)(command, mode);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
