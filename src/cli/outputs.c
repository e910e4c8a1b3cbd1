// Opens the report's files, under names that can tell processes apart, and writes each format.
#include "cli/outputs.h"

#include "cli/fail.h"
#include "cli/siblings.h"
#include "report/format/patch.h"
#include "report/phrase.h"

#include <elf.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

static bool write_log(const Report *report, FILE *file)
{
    report_write_text(report, file, false);
    return !ferror(file);
}

static struct {
    const char *option;
    bool (*write)(const Report *report, FILE *file);
    const char *path;
    FILE *file;
} outputs[OUTPUT_COUNT] = {
    [OUTPUT_LOG] = {"log-file", .write = write_log},
    [OUTPUT_JSON] = {"json", .write = report_write_json},
    [OUTPUT_SARIF] = {"sarif", .write = report_write_sarif},
    [OUTPUT_HTML] = {"html", .write = report_write_html},
    [OUTPUT_SUPPRESSIONS] = {"gen-suppressions", .write = suppressions_write},
    [OUTPUT_PATCH] = {"fix", .write = patch_write},
    [OUTPUT_COVERAGE] = {"coverage", .write = report_write_lcov},
};

static const char *variable_named(const char *option, const char *name)
{
    if (!getenv(name))
        fail("the name for --%s needs the variable %s, which is not set.", option, name);
    return getenv(name);
}

// %p, %q{VAR} and %%, as Valgrind has them.
static const char *expanded(const char *option, const char *pattern)
{
    const char *path = "";
    for (const char *mark; (mark = strchr(pattern, '%'));) {
        const char *value = NULL, *end = mark + 1;
        if (*end == 'p' || *end == '%')
            value = *end == 'p' ? phrase("%d", getpid()) : "%";
        else if (starts_with(end, "q{") && (end = strchr(end, '}')))
            value = variable_named(option, phrase("%.*s", (int)(end - mark) - 3, mark + 3));
        else
            fail("in the name for --%s, %% must start %%p, %%q{VARIABLE} or %%%%.", option);
        path = phrase("%s%.*s%s", path, (int)(mark - pattern), pattern, value);
        pattern = end + 1;
    }
    return phrase("%s%s", path, pattern);
}

static bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;
    return other && stat(one, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool has_source_name(const char *path)
{
    static const char pattern[] =
        "@(*.@(cu|cuh|c|cc|cpp|cxx|c++|h|hh|hpp|hxx|h++|inc|inl|ipp|tcc|tpp|def|ptx|cl|hip|f|f90|"
        "cuf|rs|go|jl|py|pyi|pyx|pxd|ipynb|sh|cmake|mk|toml)|?(GNU)Makefile|CMakeLists.txt)";
    return path && fnmatch(pattern, basename(path), FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static bool is_program(const char *path)
{
    char start[SELFMAG + 1] = "";
    FILE *file = is_same_file(path, path) ? fopen(path, "re") : NULL; // no pipe or device is read
    bool is_read = file && fgets(start, sizeof start, file);
    if (file)
        fclose(file);
    return is_read && (starts_with(start, ELFMAG) || starts_with(start, "#!"));
}

// An option given without a file name takes the next word, which is the program to be checked.
static bool is_code(const char *path)
{
    char *target = realpath(path, NULL);
    bool is_source = has_source_name(path) || has_source_name(target);
    free(target);
    return is_source || is_program(path);
}

static bool is_in_use(const Options *options, const char *path)
{
    bool is_used = false;
    for (char **word = options->command; *word; word++)
        is_used |= is_same_file(path, *word);
    FOR_EACH (flag, options->nvcc_flags)
        is_used |= is_same_file(path, *flag);
    FOR_EACH (file, options->suppression_files)
        is_used |= is_same_file(path, *file);
    for (Output other = 0; other < OUTPUT_COUNT; other++)
        is_used |= is_same_file(path, outputs[other].path);
    return is_used;
}

void outputs_open(const Options *options)
{
    for (Output i = 0; i < OUTPUT_COUNT; i++) {
        if (!options->outputs[i])
            continue;
        const char *option = outputs[i].option, *path = expanded(option, options->outputs[i]);
        if (is_code(path) || is_in_use(options, path))
            fail("--%s would overwrite %s, a source file, a program or a file that this command "
                 "uses. Give it a name of its own.",
                 option, path);
        outputs[i].path = path;
        outputs[i].file = siblings_open(option, path);
        if (!outputs[i].file)
            fail("cannot write %s: %m. Give --%s a file in a folder that you can write.", path,
                 option);
    }
}

bool outputs_have_terminal(void)
{
    return isatty(STDERR_FILENO) && strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

static const char *coverage_line(const Options *options, const Report *report, const char *path)
{
    if (report->coverage)
        return phrase("%s; %s lists them", coverage_summary(report->coverage), path);
    return phrase("%s is empty: %s", path,
                  options->action == ACTION_REPORT ? "no report was saved with --coverage"
                  : report->launches_checked ? "no kernel has lines in a source file of yours. A "
                                               "program needs -lineinfo or -G for those"
                                             : "no kernel was checked");
}

bool outputs_write(const Options *options, Report *report)
{
    if (outputs[OUTPUT_COVERAGE].file)
        arrput(report->about_files, coverage_line(options, report, outputs[OUTPUT_COVERAGE].path));
    if (outputs[OUTPUT_PATCH].file)
        arrput(report->about_files, patch_choose(report, outputs[OUTPUT_PATCH].path));
    if (!outputs[OUTPUT_LOG].file)
        siblings_write(report, outputs_have_terminal() && !*(getenv("NO_COLOR") ?: ""));
    bool are_written = true;
    for (Output i = 0; i < OUTPUT_COUNT; i++) {
        FILE *file = outputs[i].file;
        if (!file || (outputs[i].write(report, file) && fclose(file) == 0))
            continue;
        fprintf(stderr, "warpcheck: %s\n",
                phrase_printable(phrase("cannot write %s: %m. Make room, or name another file.",
                                        outputs[i].path)));
        are_written = false;
    }
    return are_written;
}
