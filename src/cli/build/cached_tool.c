// The key holds what a tool is told, and the entry's inputs what it goes on to read. The entry's
// bytes are the tool's messages, a zero, and the output.
#include "cli/build/cached_tool.h"

#include "base/files.h"
#include "cli/build/traced_tool.h"
#include "finding/library.h"
#include "report/phrase.h"
#include "report/point.h"

#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

// The variables that nvcc, its nvcc.profile, the host's compilers and the linkers read.
static const char variables[] =
    "@(NV*|CUDA*|CICC*|PTX*|*FLAGS*|*PATH*|*INCLUDE*|*LIBRAR*|GCC*|CC*|CXX*|CLANG*|COLLECT*|LD*|"
    "GNUTARGET|LANG*|LC_*|TERM|*COLOR*|*_DEPENDENCIES|DEPENDENCIES_*|SOURCE_DATE_EPOCH|TOP|SDKROOT)"
    "=*";

void cached_tool_offer(const char *channel_folder)
{
    char command[PATH_MAX];
    if (realpath("/proc/self/exe", command))
        (void)!symlink(command, phrase("%s/" CACHED_TOOL, channel_folder));
}

static const char *without(const char *text, const char *folder)
{
    const char *found = strstr(text, folder);
    return found ? phrase("%.*s\1%s", (int)(found - text), text,
                          without(found + strlen(folder), folder))
                 : text;
}

// With its file's content, so that each version of a source has an entry of its own.
static const char *word_key(const char *word, const char *folder)
{
    size_t size = 0;
    const char *bytes = read_file(word, &size) ?: "";
    return phrase("%s %s", without(word, folder), digest_text(digest_of(bytes, size)));
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static const char *key_for(const char *given, char **words, const char *folder)
{
    const char **parts = NULL;
    for (char **variable = environ; *variable; variable++) {
        const char *name = phrase("%.*s=", (int)strcspn(*variable, "="), *variable);
        if (fnmatch(variables, name, FNM_EXTMATCH) == 0)
            arrput(parts, *variable);
    }
    arrput(parts, isatty(STDERR_FILENO) ? "terminal" : "");
    qsort(parts, arrlenu(parts), sizeof *parts, by_text);

    // -march=native depends on the machine, and machines may share a home.
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host);
    arrput(parts, given);
    arrput(parts, without(get_current_dir_name() ?: "", folder));
    arrput(parts, words[0]);
    for (char **word = words + 1; *word; word++)
        arrput(parts, word_key(*word, folder));
    const char *key = phrase_joined(parts, "\2");
    return strstr(key, "native") ? phrase("%s\2%s", key, host) : key;
}

static bool reads_the_clock(const CacheInput *inputs)
{
    bool reads = false;
    FOR_EACH (input, inputs) {
        size_t size = 0;
        struct stat status;
        bool is_small = stat(input->path, &status) == 0 && status.st_size <= (off_t)MIB;
        char *text = is_small ? read_file(input->path, &size) : NULL;
        reads |= text && (strstr(text, "__DATE__") || strstr(text, "__TIME")) &&
                 !library_is_installed(input->path);
        free(text);
    }
    return reads;
}

static bool restore(const char *key, const char *output)
{
    size_t size = 0;
    const char *messages = cache_load(key, &size);
    size_t start = messages ? strlen(messages) + 1 : 0;
    if (!messages || !write_file(output, messages + start, size - start, S_IRWXU))
        return false;
    fputs(messages, stderr);
    return true;
}

static void keep(const char *key, const char *output, ToolRun run)
{
    size_t size = 0;
    const char *built = read_file(output, &size);
    if (!built || reads_the_clock(run.inputs))
        return;
    arrput(run.messages, '\0');
    arrsetlen(run.messages, strlen(run.messages) + 1);
    memcpy(arraddnptr(run.messages, size), built, size);
    cache_store(key, run.messages, arrlenu(run.messages), run.inputs);
}

void cached_tool_run_if_named(char **argv)
{
    if (!argv[0] || strcmp(basename(argv[0]), CACHED_TOOL) != 0 || !argv[1] || !argv[2] || !argv[3])
        return;
    const char *output = argv[2], *folder = path_folder(output);
    char **words = argv + 3;
    setenv("TMPDIR", folder, true);
    if (!cache_connect(path_folder(argv[0])))
        tool_run(words);

    setenv("CCACHE_DISABLE", "1", true); // its files would count as inputs, and it changes them
    const char *key = key_for(argv[1], words, folder);
    signal(SIGXFSZ, SIG_IGN);
    if (restore(key, output))
        _exit(EXIT_SUCCESS);
    ToolRun run = tool_run_traced(words, folder);
    if (run.status == 0 && run.is_known)
        keep(key, output, run);
    _exit(WIFSIGNALED(run.status) ? 128 + WTERMSIG(run.status) : WEXITSTATUS(run.status));
}
