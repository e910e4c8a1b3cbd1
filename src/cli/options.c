// One table describes the options, for the parser and for --help. Adding one is a row and a
// function that takes its value.
#include "cli/options.h"

#include "cli/fail.h"
#include "finding/name.h"
#include "report/phrase.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <getopt.h>
#include <libiberty/libiberty.h>
#include <stdio.h>

#define LARGEST_SIZE 0x1p50

enum { MAX_JOBS = 1024, FIRST_OPTION_CODE = 256 };

static void take_device(Options *options, const char *value)
{
    static const char *const names[] = {
        [DEVICE_AUTO] = "auto", [DEVICE_CPU] = "cpu", [DEVICE_GPU] = "gpu"};
    options->device = name_index(value, names, COUNT_OF(names));
    if (options->device == COUNT_OF(names))
        fail("--device takes auto, cpu or gpu, not '%s'.", value);
}

static void take_nvcc(Options *options, const char *value)
{
    for (char **word = buildargv(value); *word; word++)
        if (**word)
            arrput(options->nvcc_flags, *word);
}

static void take_optimize(Options *options, UNUSED const char *value)
{
    options->optimize = true;
}

static void take_no_cache(Options *options, UNUSED const char *value)
{
    options->has_no_cache = true;
}

#define TAKE_OUTPUT(name, output, option)                        \
    static void take_##name(Options *options, const char *value) \
    {                                                            \
        if (!*value)                                             \
            fail("--" option " needs the name of a file.");      \
        options->outputs[output] = value;                        \
    }

TAKE_OUTPUT(json, OUTPUT_JSON, "json")
TAKE_OUTPUT(sarif, OUTPUT_SARIF, "sarif")
TAKE_OUTPUT(html, OUTPUT_HTML, "html")
TAKE_OUTPUT(fix, OUTPUT_PATCH, "fix")
TAKE_OUTPUT(coverage, OUTPUT_COVERAGE, "coverage")
TAKE_OUTPUT(log_file, OUTPUT_LOG, "log-file")
TAKE_OUTPUT(gen_suppressions, OUTPUT_SUPPRESSIONS, "gen-suppressions")

static void take_suppressions(Options *options, const char *value)
{
    const char *fault = suppressions_read(value, &options->suppressions);
    if (fault)
        fail("%s.", fault);
    arrput(options->suppression_files, value);
}

static void take_warnings_as_errors(Options *options, UNUSED const char *value)
{
    options->warnings_are_errors = true;
}

// `wanted` says what the option takes, for the message if the value is not in the range.
static long number_in(const char *value, long least, long most, const char *wanted)
{
    char *end = NULL;
    errno = 0;
    long number = strtol(value, &end, 10);
    if (*end || end == value || errno || number < least || number > most)
        fail("%s, not '%s'.", wanted, value);
    return number;
}

static void take_error_exitcode(Options *options, const char *value)
{
    options->error_status =
        (int)number_in(value, 0, UINT8_MAX, "--error-exitcode takes a status from 0 to 255");
}

static void take_jobs(Options *options, const char *value)
{
    const char *wanted = phrase("--jobs takes a number of threads from 1 to %d", MAX_JOBS);
    options->settings.jobs = number_in(value, 1, MAX_JOBS, wanted);
}

static void take_devices(Options *options, const char *value)
{
    const char *wanted = phrase("--devices takes a number of devices from 1 to %d", MOST_DEVICES);
    options->settings.devices = number_in(value, 1, MOST_DEVICES, wanted);
}

static void take_arch(Options *options, const char *value)
{
    static const uint32_t capabilities[] = {CAPABILITIES};
    Target target = target_named(value);
    const char **names = NULL;
    for (size_t i = 0; i < COUNT_OF(capabilities); i++) {
        arrput(names, phrase("sm_%u", capabilities[i]));
        if (strcmp(value, phrase("%s%s", arrlast(names), target.suffix)) == 0)
            options->settings.arch = target;
    }
    if (!target.number || options->settings.arch.number != target.number)
        fail("--arch takes one of %s, not '%s'.", phrase_joined(names, ", "), value);
    arrfree(names);
}

static void take_schedule(Options *options, const char *value)
{
    options->settings.is_shuffled = true;
    options->settings.seed =
        number_in(value, 0, LONG_MAX, "--schedule takes a whole number as its seed");
}

static char *end_of_list(char *list)
{
    while (*list)
        list += strlen(list) + 1;
    return list;
}

static void add_patterns(char *list, const char *option, const char *value)
{
    char *end = end_of_list(list), *rest = phrase("%s", value);
    if (strlen(value) + 2 > CHOICE_BYTES - (size_t)(end - list))
        fail("the names for --%s pass %d bytes. Use a pattern such as 'scan*'.", option,
             CHOICE_BYTES);
    for (char *pattern; (pattern = strsep(&rest, ",")); end = stpcpy(end, pattern) + 1)
        if (!*pattern)
            fail("--%s takes the names of kernels, as in --%s=scan,add_up.", option, option);
}

static void take_kernel_name(Options *options, const char *value)
{
    add_patterns(options->settings.choice.names, "kernel-name", value);
}

static void take_kernel_name_exclude(Options *options, const char *value)
{
    add_patterns(options->settings.choice.excluded, "kernel-name-exclude", value);
}

static void add_owned(char *list, const char *option, const char *entry)
{
    char *end = end_of_list(list);
    if (strlen(entry) + 2 > OWNERSHIP_BYTES - (size_t)(end - list))
        fail("the paths for --%s pass %d bytes. Name a folder above them.", option,
             OWNERSHIP_BYTES);
    memcpy(end, entry, strlen(entry) + 1);
}

static void take_library(Options *options, const char *value)
{
    const char *path = realpath(value, NULL);
    if (!path)
        fail("--library takes a library's folder or file, and cannot find '%s': %m.", value);
    add_owned(options->settings.ownership.libraries, "library", path);
}

// A word that is no path may be a Python package's name, which only the program can resolve.
static void take_own_code(Options *options, const char *value)
{
    const char *path = library_is_known(value) ? NULL : realpath(value, NULL);
    if (!path && (!*value || strchr(value, '/')))
        fail("--own-code takes a library's name, folder or file, and cannot find '%s': %m.", value);
    add_owned(options->settings.ownership.own, "own-code", path ?: value);
}

static void take_launch_skip(Options *options, const char *value)
{
    options->settings.choice.skip =
        number_in(value, 0, LONG_MAX, "--launch-skip takes a number of launches");
}

static void take_launch_count(Options *options, const char *value)
{
    options->settings.choice.count =
        number_in(value, 1, LONG_MAX, "--launch-count takes a number of launches from 1 on");
}

static void take_stop_after(Options *options, const char *value)
{
    options->settings.stop_after =
        number_in(value, 1, LONG_MAX, "--stop-after takes a number of launches from 1 on");
}

static void take_leaks(Options *options, UNUSED const char *value)
{
    options->settings.leaks = true;
}

static void show_version(UNUSED Options *options, UNUSED const char *value)
{
    puts("warpcheck " WARPCHECK_VERSION);
    exit(0);
}

static void show_help(Options *options, const char *value);

static const struct {
    const char *name;
    const char *value; // as --help shows it; NULL if it takes none
    void (*take)(Options *options, const char *value);
    enum { RUN, ANY } scope; // `warpcheck report` refuses RUN options, which change findings
    const char *help;
} option_table[] = {
    {"device", "auto|cpu|gpu", take_device, ANY,
     "where kernels run; auto takes a GPU where one works"},
    {"arch", "sm_NN", take_arch, RUN,
     "the device to present; by default what the code is built for"},
    {"devices", "N", take_devices, RUN, "show the program N devices, on the CPU"},
    {"nvcc", "FLAGS", take_nvcc, RUN, "more flags or sources for a .cu file; may be repeated"},
    {"optimize", NULL, take_optimize, RUN,
     "build a .cu file with -O3: faster, but hides some mistakes"},
    {"no-cache", NULL, take_no_cache, RUN, "compile everything anew, and keep nothing"},
    {"json", "FILE", take_json, ANY, "write the report as JSON as well"},
    {"sarif", "FILE", take_sarif, ANY, "write it as SARIF as well"},
    {"html", "FILE", take_html, ANY, "write it as a page as well, with a picture for each finding"},
    {"fix", "FILE", take_fix, RUN, "write the repairs as a patch for git apply"},
    {"coverage", "FILE", take_coverage, ANY, "write which kernel lines ran, in LCOV's format"},
    {"log-file", "FILE", take_log_file, ANY, "write it there, and not to standard error"},
    {"error-exitcode", "N", take_error_exitcode, ANY, "the status for an error, in place of 1"},
    {"warnings-as-errors", NULL, take_warnings_as_errors, ANY, "count warnings as errors"},
    {"suppressions", "FILE", take_suppressions, ANY, "leave out the findings that it lists"},
    {"gen-suppressions", "FILE", take_gen_suppressions, ANY,
     "write such a list of this run's findings"},
    {"jobs", "N", take_jobs, ANY, "CPU threads; with 1, a run repeats exactly"},
    {"schedule", "SEED", take_schedule, RUN, "shuffle the threads; one seed gives one order"},
    {"leaks", NULL, take_leaks, RUN, "warn of memory that is never freed"},
    {"kernel-name", "NAMES", take_kernel_name, RUN, "check only these kernels; * matches anything"},
    {"kernel-name-exclude", "NAMES", take_kernel_name_exclude, RUN, "run these kernels unchecked"},
    {"launch-skip", "N", take_launch_skip, RUN, "run the first N launches of the rest unchecked"},
    {"launch-count", "N", take_launch_count, RUN, "then check only N launches"},
    {"stop-after", "N", take_stop_after, RUN, "end the program once N launches are checked"},
    {"library", "PATH", take_library, RUN, "take this folder or file for a library's code"},
    {"own-code", "NAME|PATH", take_own_code, RUN, "take this library for your own code"},
    {"help", NULL, show_help, ANY, "show this text"},
    {"version", NULL, show_version, ANY, "show the version"},
};

static void show_help(UNUSED Options *options, UNUSED const char *value)
{
    puts("Usage: warpcheck [OPTIONS] FILE.cu [ARGS]   build it with nvcc, then check it\n"
         "       warpcheck [OPTIONS] FILE.py [ARGS]   the same as: warpcheck python FILE.py\n"
         "       warpcheck [OPTIONS] FILE.ipynb       run a notebook's cells, and check them\n"
         "       warpcheck [OPTIONS] COMMAND [ARGS]   check any program, and its child processes\n"
         "       warpcheck [OPTIONS] install-kernel   give Jupyter a kernel that checks each cell\n"
         "           [--name=NAME] [--sys-prefix|--prefix=FOLDER]\n"
         "       warpcheck report [OPTIONS] A.json... merge saved reports, and show them\n"
         "       warpcheck explain [KIND]             say what a kind of finding means\n"
         "\n"
         "Runs a CUDA program once, with or without a GPU, and explains its races, bad accesses\n"
         "and other mistakes on standard error.\n"
         "\n"
         "Options:");
    for (size_t i = 0; i < COUNT_OF(option_table); i++) {
        const char *name = option_table[i].name, *shown = option_table[i].value;
        printf("  --%-25s %s\n", shown ? phrase("%s=%s", name, shown) : name, option_table[i].help);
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

// Takes a word such as `report`, if that is the next word. More options may follow it.
static bool take_action(Options *options, char **argv)
{
    const char *word = argv[optind];
    if (options->action != ACTION_CHECK || !word || strcmp(argv[optind - 1], "--") == 0)
        return false;
    static const char *const names[] = {[ACTION_CHECK] = "",
                                        [ACTION_EXPLAIN] = "explain",
                                        [ACTION_REPORT] = "report",
                                        [ACTION_INSTALL_KERNEL] = "install-kernel"};
    options->action = name_index(word, names, COUNT_OF(names)) % COUNT_OF(names);
    optind += options->action != ACTION_CHECK;
    return options->action != ACTION_CHECK;
}

Options options_parse(int argc, char **argv)
{
    struct option known[COUNT_OF(option_table) + 1] = {0};
    for (int i = 0; i < (int)COUNT_OF(option_table); i++)
        known[i] = (struct option){option_table[i].name, option_table[i].value != NULL, NULL,
                                   FIRST_OPTION_CODE + i};

    Options options = {.error_status = 1};
    const char *for_run = NULL;
    opterr = 0;
    while (options.action != ACTION_INSTALL_KERNEL) { // which has options of its own
        const char *word = argv[optind];
        int code = getopt_long(argc, argv, "+", known, NULL);
        if (code == -1 && !take_action(&options, argv))
            break;
        if (code == -1)
            continue;
        if (code < FIRST_OPTION_CODE)
            reject_option(word);
        option_table[code - FIRST_OPTION_CODE].take(&options, optarg);
        if (option_table[code - FIRST_OPTION_CODE].scope == RUN)
            for_run = option_table[code - FIRST_OPTION_CODE].name;
    }
    if (for_run && options.action == ACTION_REPORT)
        fail("--%s is for a run, and cannot change a saved report. Leave it out.", for_run);
    if (argc - optind > 1 && options.action == ACTION_EXPLAIN)
        fail("explain takes one kind at a time.");
    if (optind == argc && options.action == ACTION_REPORT)
        fail("name the reports to show, as in: warpcheck report a.json b.json");
    if (optind == argc && options.action == ACTION_CHECK)
        fail("nothing to check. Name a .cu file or a program, as in: warpcheck sum.cu "
             "(see warpcheck --help).");
    options.command = argv + optind;
    return options;
}

uint64_t options_size_in(const char *variable)
{
    static const char units[] = "MGT";
    const char *text = getenv(variable);
    if (!text || !*text)
        return 0;
    char *unit = NULL;
    double size = strtod(text, &unit) * MIB;
    bool has_unit = fnmatch("?( )[MGT]?(B|iB)", unit, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
    for (const char *each = units; has_unit && *each != toupper(unit[*unit == ' ']); each++)
        size *= 1024;
    if (!has_unit || !(size >= MIB && size <= LARGEST_SIZE))
        fail("%s takes a size from 1M on, such as 512M or 8G, not '%s'.", variable, text);
    return (uint64_t)size;
}
