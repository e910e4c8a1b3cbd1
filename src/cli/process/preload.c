// The library lies in <prefix>/lib/warpcheck/<level>, once for each level of vector instructions,
// or for a GPU in <prefix>/lib/warpcheck/gpu.
#include "cli/process/preload.h"

#include "cli/fail.h"
#include "cli/installation.h"
#include "finding/watch.h"
#include "report/phrase.h"
#include "report/point.h"

#include <fnmatch.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LIBRARY "libcuda.so.1"
#define OPTIMIZE_VARIABLE "WARPCHECK_OPTIMIZE" // for the kernels that a script compiles

static bool has_library(const char *folder, const char *level)
{
    return access(phrase("%s/%s/" LIBRARY, folder, level), R_OK) == 0;
}

static const char *choose_level(const char *folder)
{
    bool has_v3 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                  __builtin_cpu_supports("bmi2");
    bool has_v4 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    const struct {
        const char *name;
        bool supported;
    } levels[] = {{"x86-64-v4", has_v4}, {"x86-64-v3", has_v3}, {"x86-64", true}};

    const char *wanted = getenv("WARPCHECK_LEVEL") ?: "";
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (levels[i].supported && (!*wanted || strcmp(wanted, levels[i].name) == 0) &&
            has_library(folder, levels[i].name))
            return levels[i].name;
    if (*wanted)
        fail("WARPCHECK_LEVEL=%s names no level in %s that this processor can run. Unset it.",
             wanted, folder);
    fail("%s holds no " LIBRARY " for this processor. Build or install warpcheck again.", folder);
}

static char *joined(const char *name, const char *first, const char *second)
{
    return phrase("%s=%s%s%s", name, first, *first && *second ? ":" : "", second);
}

static void remove_entries(const char *variable, const char *pattern)
{
    const char *kept = NULL;
    for (char *rest = phrase("%s", getenv(variable) ?: ""), *entry; (entry = strsep(&rest, ":"));)
        if (fnmatch(pattern, entry, 0) != 0)
            kept = kept ? phrase("%s:%s", kept, entry) : entry;
    setenv(variable, kept ?: "", true);
}

char **preload_variables(const Options *options, const char *channel_folder)
{
    const char *levels = phrase("%s/lib/warpcheck", installation_prefix());
    const char *folder = phrase(
        "%s/%s", levels, options->settings.engine == ENGINE_GPU ? "gpu" : choose_level(levels));
    if (strpbrk(folder, ":;"))
        fail("the loader cannot use %s, because of its ':' or ';'. Move warpcheck elsewhere.",
             folder);

    char **variables = NULL;
    remove_entries("LD_PRELOAD", "*/libcuda.so*"); // it would be loaded in place of ours
    if (options->settings.stop_after) // a script is ended with no chance to flush its output
        arrput(variables, "PYTHONUNBUFFERED=1");
    // By bare name, because LD_PRELOAD cannot hold a path with spaces. It goes last, because a
    // sanitizer's runtime insists on being first.
    arrput(variables, joined("LD_PRELOAD", getenv("LD_PRELOAD") ?: "", LIBRARY));
    arrput(variables, joined("LD_LIBRARY_PATH", folder, getenv("LD_LIBRARY_PATH") ?: ""));
    arrput(variables,
           joined("PYTHONPATH", phrase("%s/python", levels), getenv("PYTHONPATH") ?: ""));
    arrput(variables, joined("ASAN_OPTIONS", CHANNEL_ASAN_OPTION, getenv("ASAN_OPTIONS") ?: ""));
    const char *nvcc = installation_nvcc();
    if (nvcc && getenv("PATH")) // PyCUDA looks for nvcc nowhere else
        arrput(variables, joined("PATH", getenv("PATH"), path_folder(nvcc)));
    arrput(variables, phrase(CHANNEL_VARIABLE "=%s", channel_folder));
    if (options->optimize)
        arrput(variables, OPTIMIZE_VARIABLE "=1");
    return variables;
}

void preload_leave_outer_run(char **argv)
{
    if (!getenv(CHANNEL_VARIABLE))
        return;
    remove_entries("LD_PRELOAD", LIBRARY);
    remove_entries("LD_LIBRARY_PATH", "*/lib/warpcheck/*");
    remove_entries("PYTHONPATH", "*/lib/warpcheck/python");
    unsetenv(CHANNEL_VARIABLE);
    unsetenv(WATCH_VARIABLE);
    unsetenv(OPTIMIZE_VARIABLE);
    syscall(SYS_execve, getauxval(AT_EXECFN), argv, environ); // execv() would put them back
    fail("cannot start again outside the warpcheck that runs this one: %m. Leave one of them out.");
}
