// One table describes the options, for the parser and for --help. Adding one is a row and a
// function that takes its value.
#include "cli/options.h"

#include "cli/fail.h"
#include "report/phrase.h"

#include <getopt.h>
#include <libiberty/libiberty.h>
#include <stdio.h>

enum { MAX_JOBS = 1024, FIRST_OPTION_CODE = 256 };

static void take_device(Options *options, const char *value)
{
    (void)options; // both of the valid choices mean the CPU
    if (strcmp(value, "gpu") == 0)
        fail("--device=gpu is not supported: this version has no GPU engine. Use --device=cpu.");
    if (strcmp(value, "auto") != 0 && strcmp(value, "cpu") != 0)
        fail("--device takes auto, cpu or gpu, not '%s'.", value);
}

static void take_nvcc(Options *options, const char *value)
{
    for (char **word = buildargv(value); *word; word++)
        if (**word)
            arrput(options->nvcc_flags, *word);
}

static void take_optimize(Options *options, const char *value)
{
    (void)value;
    options->optimize = true;
}

static void take_json(Options *options, const char *value)
{
    if (!*value)
        fail("--json needs the name of a file, as in --json=report.json.");
    options->json_path = value;
}

static void take_jobs(Options *options, const char *value)
{
    char *end = NULL;
    long jobs = strtol(value, &end, 10);
    if (*end || jobs < 1 || jobs > MAX_JOBS)
        fail("--jobs takes a number of threads from 1 to %d, not '%s'.", MAX_JOBS, value);
    options->settings.jobs = (uint32_t)jobs;
}

static void take_leaks(Options *options, const char *value)
{
    (void)value;
    options->settings.leaks = true;
}

static void show_version(Options *options, const char *value)
{
    (void)options, (void)value;
    puts("warpcheck " WARPCHECK_VERSION);
    exit(0);
}

static void show_help(Options *options, const char *value);

static const struct {
    const char *name;
    const char *value; // as --help shows it; NULL if it takes none
    void (*take)(Options *options, const char *value);
    const char *help;
} option_table[] = {
    {"device", "auto|cpu|gpu", take_device, "where kernels run; this version has the CPU only"},
    {"nvcc", "FLAGS", take_nvcc, "more flags or sources for a .cu file; may be repeated"},
    {"optimize", NULL, take_optimize, "build a .cu file with -O3: faster, but hides some mistakes"},
    {"json", "FILE", take_json, "write the report as JSON as well"},
    {"jobs", "N", take_jobs, "CPU threads; with 1, a run repeats exactly"},
    {"leaks", NULL, take_leaks, "warn of memory that is never freed"},
    {"help", NULL, show_help, "show this text"},
    {"version", NULL, show_version, "show the version"},
};

static void show_help(Options *options, const char *value)
{
    (void)options, (void)value;
    puts("Usage: warpcheck [OPTIONS] FILE.cu [ARGS]   build it with nvcc, then check it\n"
         "       warpcheck [OPTIONS] FILE.py [ARGS]   the same as: warpcheck python FILE.py\n"
         "       warpcheck [OPTIONS] COMMAND [ARGS]   check any program, and its child processes\n"
         "\n"
         "Runs a CUDA program once, with no need for a GPU, and explains its races, bad accesses\n"
         "and other mistakes on standard error.\n"
         "\n"
         "Options:");
    for (size_t i = 0; i < COUNT_OF(option_table); i++) {
        const char *name = option_table[i].name, *shown = option_table[i].value;
        printf("  --%-20s %s\n", shown ? phrase("%s=%s", name, shown) : name, option_table[i].help);
    }
    puts("\nExit status: 1 if an error was found, else 125 if the run could not be checked, else\n"
         "the program's own.");
    exit(0);
}

static _Noreturn void reject_option(const char *word)
{
    if (optopt < FIRST_OPTION_CODE)
        fail("unknown option '%s'. See warpcheck --help.", word);
    const char *name = option_table[optopt - FIRST_OPTION_CODE].name;
    const char *value = option_table[optopt - FIRST_OPTION_CODE].value;
    if (value)
        fail("--%s needs a value: --%s=%s.", name, name, value);
    fail("--%s takes no value.", name);
}

Options options_parse(int argc, char **argv)
{
    struct option known[COUNT_OF(option_table) + 1] = {0};
    for (int i = 0; i < (int)COUNT_OF(option_table); i++)
        known[i] = (struct option){option_table[i].name, option_table[i].value != NULL, NULL,
                                   FIRST_OPTION_CODE + i};

    Options options = {0};
    opterr = 0;
    for (;;) {
        const char *word = argv[optind];
        int code = getopt_long(argc, argv, "+", known, NULL);
        if (code == -1)
            break;
        if (code < FIRST_OPTION_CODE)
            reject_option(word);
        option_table[code - FIRST_OPTION_CODE].take(&options, optarg);
    }
    if (optind == argc)
        fail("nothing to check. Name a .cu file or a program, as in: warpcheck sum.cu "
             "(see warpcheck --help).");
    options.command = argv + optind;
    return options;
}
