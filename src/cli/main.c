// The command: build the program if it is a .cu file, run it with warpcheck's library in place of
// CUDA, then report what came through the channel and choose the exit status.
#include "cli/build/cache_place.h"
#include "cli/build/cached_tool.h"
#include "cli/build/nvcc.h"
#include "cli/build/source_files.h"
#include "cli/cell_reports.h"
#include "cli/engine.h"
#include "cli/fail.h"
#include "cli/frame_service.h"
#include "cli/installation.h"
#include "cli/interim.h"
#include "cli/notebook.h"
#include "cli/outputs.h"
#include "cli/policy.h"
#include "cli/process/child.h"
#include "cli/process/lost_processes.h"
#include "cli/process/memory_watch.h"
#include "cli/process/preload.h"
#include "cli/process/scratch.h"
#include "cli/process/supervisor.h"
#include "cli/siblings.h"
#include "finding/progress.h"
#include "report/format/saved.h"
#include "report/infer/other_targets.h"
#include "report/manual.h"
#include "report/phrase.h"
#include "report/source/source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool needs_python(const char *target)
{
    return ends_with(target, ".py") || path_is_notebook(target);
}

static void check_target(const Options *options)
{
    const char *target = options->command[0];
    bool is_cuda = path_is_cuda(target);
    if (!is_cuda && options->nvcc_flags)
        fail("--nvcc is for building a .cu file, and %s is not one. Leave it out, or name the .cu "
             "file.",
             target);
    if (!is_cuda && !needs_python(target))
        return;
    if (access(target, R_OK) != 0)
        fail("cannot read %s: %m. Check its name and the working directory.", target);
    if (is_folder(target))
        fail("%s is a folder. Name the source file itself.", target);
    if (path_is_notebook(target))
        notebook_check_options(options);
    else
        source_check_encoding(target);
}

static char **program_words(const Options *options, const char *folder)
{
    char **words = NULL, *target = options->command[0];
    if (needs_python(target))
        arrput(words, (char *)installation_python());
    if (path_is_notebook(target))
        notebook_add_runner(&words);
    arrput(words, path_is_cuda(target) ? nvcc_build(options, folder) : path_as_argument(target));
    for (char **argument = options->command + 1; *argument; argument++)
        arrput(words, *argument);
    arrput(words, NULL);
    return words;
}

static const char *way_to_start(const char *program, const char *target, int error)
{
    bool is_bare = !strchr(program, '/'), exists = access(program, F_OK) == 0;
    if (ends_with(target, ".py"))
        return phrase("Name the interpreter, as in: warpcheck .venv/bin/python %s", target);
    if (path_is_notebook(target))
        return "Activate the environment that has the notebook's packages.";
    if (path_is_cuda(target))
        return "Set TMPDIR to a folder where programs may run.";
    if (is_folder(program))
        return "It is a folder: name a program or a .cu file.";
    if (error == ENOENT && is_bare && exists)
        return phrase("For the file in this folder, write ./%s", program);
    if (error == ENOENT && !exists)
        return is_bare ? "Check its name and PATH." : "Check its name and the working directory.";
    if (error == EACCES)
        return "It is not executable: use chmod +x if it is a program, or name a .cu or .py file.";
    return "Name a program built for this machine, a script with a valid #! line, or a .cu file.";
}

static ChildEnd run_program(const Options *options, Child *program)
{
    ChildEnd end = child_run(program);
    if (end.start_error)
        fail("cannot run %s: %s. %s", program->words[0], strerror(end.start_error),
             way_to_start(program->words[0], options->command[0], end.start_error));
    arrfree(program->words);
    arrfree(program->variables);
    return end;
}

static void add_coverage(Report *report)
{
    bool is_cut = false;
    report->coverage = coverage_of_run(coverage_collect(&is_cut));
    if (is_cut)
        arrput(report->omissions, "the coverage lacks some lines, since its table is full");
}

// As `pytest` or as `python -m pytest`.
static bool runs_pytest(char **command)
{
    for (char **word = command; *word; word++)
        if ((word == command || strcmp(word[-1], "-m") == 0) &&
            strcmp(basename(*word), "pytest") == 0)
            return true;
    return false;
}

static Report check(Options *options, int *program_status)
{
    siblings_join();
    outputs_open(options);
    check_target(options);
    library_set_ownership(&options->settings.ownership);
    engine_choose(options);
    options->settings.shows_progress = outputs_have_terminal();
    memory_watch_configure(&options->settings);

    supervisor_hold_signals();
    const char *folder = scratch_create();
    Tally *tally = channel_create(folder, options->settings);
    if (!tally || (options->settings.has_coverage && !coverage_create(folder)))
        scratch_fail();
    source_find_copies_in(phrase("%s/sources", folder));
    cached_tool_offer(folder);
    cache_place_choose(options, folder);
    lost_processes_listen();
    supervisor_start();
    Child program = {.variables = preload_variables(options, folder), .tally = tally};
    program.words = program_words(options, folder);

    interim_start(options, folder);
    frame_service_start(folder);
    ChildEnd end = run_program(options, &program);
    frame_service_stop();
    interim_stop();
    if (tally->has_progress_line)
        fputs(PROGRESS_ERASER, stderr);
    *program_status = end.status;
    end.facts.failure = end.facts.signal ? 0 : end.status;
    end.facts.runs_tests = runs_pytest(options->command);
    end.facts.notice = end.facts.notice ?: lost_processes_notice();
    Report report = cell_reports_sum(folder, tally, end.facts);
    report.program = options->command[0];
    const char *other_code = other_targets_omission(folder);
    if (other_code)
        arrput(report.omissions, other_code);
    if (options->settings.has_coverage)
        add_coverage(&report);
    return report;
}

static Report read_saved(const Options *options)
{
    outputs_open(options);
    Report report = {0};
    for (char **path = options->command; *path; path++) {
        const char *fault = saved_add(&report, *path);
        if (fault)
            fail("%s.", fault);
    }
    return report;
}

// With no name, it lists the kinds.
static void explain_kind(const char *name)
{
    for (Kind kind = 0; !name && kind < KIND_NOTICE; kind++)
        puts(kind_name(kind));
    if (name && kind_named(name) >= KIND_NOTICE)
        fail("'%s' is not a kind of finding. `warpcheck explain` lists them.", name);
    if (name)
        fputs(manual_section(kind_named(name)), stdout);
}

// Otherwise a report's file could get the descriptor of a closed standard stream.
static void occupy_standard_streams(void)
{
    int file = 0;
    while ((file = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && file <= STDERR_FILENO) {
    }
    close(file);
}

int main(int argc, char **argv)
{
    cached_tool_run_if_named(argv);
    preload_leave_outer_run(argv);
    occupy_standard_streams();
    Options options = options_parse(argc, argv);
    if (options.action == ACTION_EXPLAIN) {
        explain_kind(options.command[0]);
        return EXIT_SUCCESS;
    }
    if (options.action == ACTION_INSTALL_KERNEL)
        notebook_install_kernel(&options, argv);
    int status = EXIT_SUCCESS;
    Report report =
        options.action == ACTION_REPORT ? read_saved(&options) : check(&options, &status);
    policy_apply(&options, &report);

    bool is_written = outputs_write(&options, &report);
    if (policy_fails(&options, &report))
        status = options.error_status;
    else if (!(report.complete || report.was_only_stopped) || !is_written)
        status = STATUS_NOT_CHECKED;
    if (status != EXIT_SUCCESS)
        siblings_await();
    return status;
}
