// Chooses nvcc's flags. The user's flags come last, so that they win.
#include "cli/build/nvcc.h"

#include "cli/build/cached_tool.h"
#include "cli/build/source_files.h"
#include "cli/fail.h"
#include "cli/installation.h"
#include "cli/process/child.h"
#include "cli/process/scratch.h"
#include "report/explain/toolchain.h"
#include "report/phrase.h"
#include "report/point.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const debug_flags[] = {"-g", "-G", NULL};

// A call that the host compiler turns into a jump loses its line.
static const char *const optimize_flags[] = {
    "-g", "-O3", "-lineinfo", "-Xcompiler=-fno-optimize-sibling-calls", NULL,
};

static const char *const architecture_flags[] = {
    "-arch", "--gpu-architecture", "-gencode", "--generate-code", "-code", "--gpu-code",
};

static bool names_architecture(char **flags)
{
    FOR_EACH (flag, flags)
        for (size_t i = 0; i < COUNT_OF(architecture_flags); i++)
            if (starts_with(*flag, architecture_flags[i]))
                return true;
    return false;
}

// `output` is the flags that say what to make.
// -arch=compute_90a builds for compute_90 as well, where wgmma does not compile.
static char *architecture_flag(Target target)
{
    const char *name = phrase("compute_%u%s", target.number, target.suffix);
    return *target.suffix ? phrase("-gencode=arch=%s,code=%s", name, name)
                          : phrase("-arch=%s", name);
}

static char **command_line(const Options *options, Target target, const char *nvcc,
                           const char *folder, char *const output[2])
{
    char **words = NULL;
    arrput(words, (char *)nvcc);
    for (const char *const *flag = options->optimize ? optimize_flags : debug_flags; *flag; flag++)
        arrput(words, (char *)*flag);
    if (!names_architecture(options->nvcc_flags)) // only PTX can be checked
        arrput(words, architecture_flag(target));
    for (size_t i = 0; i < 2 && output[i]; i++)
        arrput(words, output[i]);
    arrput(words, source_for_nvcc(path_as_argument(options->command[0]), folder));
    FOR_EACH (flag, options->nvcc_flags)
        if (strcmp(*flag, "-lcuda") == 0) { // NVIDIA's PyPI packages have no stub of the driver
            arrput(words, phrase("-L%s/lib/warpcheck/gpu", installation_prefix()));
            arrput(words, "-l:libcuda.so.1");
        } else {
            arrput(words, source_for_nvcc(*flag, folder));
        }
    // NVIDIA's PyPI packages keep the runtime in lib, where their nvcc does not look.
    arrput(words, phrase("-L%s/../lib", path_folder(nvcc)));
    arrput(words,
           "-Xlinker=--enable-new-dtags"); // so that LD_LIBRARY_PATH comes before LD_RUN_PATH
    arrput(words, NULL);
    return words;
}

// A program that was built through a link in this run's folder names its sources by that link.
static bool names_link(char **words, const char *folder)
{
    struct stat status;
    for (char **word = words; *word; word++)
        if (strstr(*word, folder) && lstat(strstr(*word, folder), &status) == 0 &&
            S_ISLNK(status.st_mode))
            return true;
    return false;
}

static char **through_cache(char **words, char *program, const char *channel_folder)
{
    char *cached[] = {phrase("%s/" CACHED_TOOL, channel_folder), "", program};
    if (access(cached[0], X_OK) == 0 && !names_link(words, path_folder(program))) {
        arrinsn(words, 0, COUNT_OF(cached));
        memcpy(words, cached, sizeof cached);
    }
    return words;
}

static bool compiles_for(const Options *options, Target target, const char *nvcc, char *folder)
{
    char *const output[] = {"--compile", phrase("--output-directory=%s", folder)};
    Child trial = {command_line(options, target, nvcc, folder, output), .is_tool = true,
                   .is_quiet = true};
    arrput(trial.variables, phrase("TMPDIR=%s", folder));
    ChildEnd end = child_run(&trial);
    arrfree(trial.words);
    arrfree(trial.variables);
    if (end.facts.interrupted)
        fail("interrupted while building %s, so nothing was checked.", options->command[0]);
    return !end.status && !end.start_error;
}

// After a failed build: the oldest target for which the sources compile, if that is a newer one.
// Each row begins with its most capable target, so that a plain mistake costs few trials.
static Target newer_target(const Options *options, const char *nvcc, char *folder)
{
    static const Target generations[][3] = {
        {{90, "a"}, {89, ""}, {90, ""}}, {{120, "a"}, {120, ""}}, {{100, "a"}}};
    Target own = options->target;
    if (names_architecture(options->nvcc_flags))
        return (Target){0};
    for (size_t i = 0; i < COUNT_OF(generations); i++) {
        const Target *row = generations[i];
        bool is_newer = row->number > own.number || (row->number == own.number && !*own.suffix);
        if (!is_newer || !compiles_for(options, *row, nvcc, folder))
            continue;
        if (compiles_for(options, own, nvcc, folder)) // it was the link that failed
            break;
        for (size_t k = 1; k < COUNT_OF(generations[i]); k++)
            if (row[k].number > own.number && compiles_for(options, row[k], nvcc, folder))
                return row[k];
        return *row;
    }
    return (Target){0};
}

char *nvcc_build(const Options *options, const char *channel_folder)
{
    const char *source = options->command[0], *nvcc = installation_nvcc();
    if (!nvcc)
        fail("a .cu file needs nvcc, which is not in PATH, CUDA_HOME or /usr/local/cuda. Install "
             "warpcheck with its extra, as warpcheck[nvcc], or set CUDA_HOME to a toolkit.");
    char *folder = phrase("%s/build", channel_folder), *program = phrase("%s/program", folder);
    if (mkdir(folder, S_IRWXU) != 0)
        scratch_fail();
    char **words = command_line(options, options->target, nvcc, folder,
                                (char *[2]){phrase("--output-file=%s", program)});
    Child build = {.words = through_cache(words, program, channel_folder), .is_tool = true};
    arrput(build.variables, phrase("TMPDIR=%s", folder));
    // For cuBLAS and the like from NVIDIA's PyPI packages. nvcc would split -rpath at a space.
    arrput(build.variables, phrase("LD_RUN_PATH=%s/../lib", path_folder(nvcc)));
    ChildEnd end = child_run(&build);
    if (end.status && !end.facts.interrupted)
        sources_check_encoding(build.words);
    arrfree(build.words);
    arrfree(build.variables);

    if (end.start_error)
        fail("cannot run %s: %s. Put a working nvcc first in PATH.", nvcc,
             strerror(end.start_error));
    if (end.facts.interrupted)
        fail("interrupted while building %s, so nothing was checked.", source);
    if (end.status == STATUS_NOT_CHECKED) // from the cached tool, which has said why
        exit(end.status);
    Target needed = end.status ? newer_target(options, nvcc, folder) : (Target){0};
    if (needed.number)
        fail("%s builds for sm_%u%s, and not for sm_%u%s. Check it with --arch=sm_%u.", source,
             needed.number, needed.suffix, options->target.number, options->target.suffix,
             needed.number);
    struct rlimit files = {0};
    getrlimit(RLIMIT_FSIZE, &files);
    if (end.status)
        fail("nvcc could not build %s. Fix the errors above; if it needs more flags or sources, "
             "give them with --nvcc=FLAGS.%s",
             source,
             files.rlim_cur == RLIM_INFINITY
                 ? ""
                 : phrase(" `ulimit -f` limits its files to %s, which may be too little.",
                          phrase_size(files.rlim_cur)));
    if (access(program, F_OK) != 0)
        fail("nvcc made no program from %s. Take flags such as -c, -ptx and -o out of --nvcc.",
             source);
    toolchain_note_built(program);
    return program;
}
