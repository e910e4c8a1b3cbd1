// The report: what the checks observed, put into words. It is made in stages,
//
//     Finding records -> resolve.c -> incidents -> merge.c -> explain/ -> Report
//
// and the writers in format/ see only the last, which is plain strings and numbers.
// All arrays are stb_ds arrays, and a report lasts as long as the command.
#pragma once

#include "finding/channel.h"
#include "report/coverage.h"
#include "report/edit/change.h"
#include "report/picture.h"
#include "report/source/excerpt.h"

typedef struct {
    const char *role;
    Point at;
    const char *source; // the text of that line, or NULL
    const char *label;  // what happened there; NULL if the text report need not show the line
    Point *callers;     // the calls in the user's code that led there, innermost first
    Excerpt excerpt;    // the lines around it, if it has a label
} ReportLocation;

typedef struct {
    Kind kind;
    Severity severity;
    const char *message;
    uint64_t count;
    const char *kernel;        // or NULL
    const char *context;       // "in add_up, 4 blocks of 64 threads, launched at ...", or NULL
    ReportLocation *locations; // the first is the one to look at first
    const char **notes;
    const char *proof;     // what a race's launch gave in other orders, or NULL
    const char *why, *fix; // NULL in a notice
    Edit *edits;           // that carry out the fix, all or none; NULL if it is only prose
    Change *changes;       // the same as lines; a saved report has only these
    const char *trial;     // what was tried, and what came of it; or NULL
    bool was_tried;        // the fix was tried, and removed the finding
    Picture picture;
} ReportFinding;

// Races within a library, on its own memory. They are counted, and fail nothing.
typedef struct {
    const char *library;
    uint64_t count;
} LibraryRaces;

// What the command saw of the program's run.
typedef struct {
    double seconds;
    int signal;  // that ended the program, or 0
    int failure; // its exit status, if no signal ended it
    bool runs_tests;
    bool interrupted;
    bool is_stopped;      // by --stop-after
    const char *notice;   // why the command ended or gave up a checked process, or NULL
    const char *omission; // other processes that are left running, or NULL
} RunFacts;

// A set, since merged reports may come from both.
typedef enum { RAN_ON_CPU = 1, RAN_ON_GPU = 2, RAN_ON_BOTH = 3 } RanOn;
extern const char *const report_device_names[RAN_ON_BOTH + 1]; // as JSON has them

typedef struct {
    RanOn device;
    uint64_t launches_checked;
    uint64_t library_calls;      // that were checked
    uint64_t launches_unchecked; // for any reason, such as these two:
    uint64_t launches_skipped, launches_in_libraries;
    uint64_t suppressed;     // findings
    ExemptionSet exemptions; // that were applied
    double seconds;
    int failure;             // the program's exit status, if no signal ended it
    ReportFinding *findings; // in the order of their first occurrence
    ReportFinding *remarks;  // on code that may well be right; they never change the status
    ReportFinding *notices;  // why the run could not be checked, or where it was stopped
    LibraryRaces *library_races;
    const char **omissions; // what else was not checked, beside whole launches
    bool complete;          // kernels ran, and every one that was asked for was checked to its end
    bool was_only_stopped;  // complete but for a signal, which the program's status shows
    const char *program;    // as the command line names it, or NULL
    Edit *patch;            // under --fix: the edits that go into it
    CoverageLine *coverage; // under --coverage
    const char **about_files; // what those two files hold, for the lines before the last
} Report;

// Takes over `records`, from channel_collect().
Report report_build(Finding **records, const Tally *tally, RunFacts run);

// All that was not checked, for the last line: first whole launches, then the report's `omissions`.
const char **report_omissions(const Report *report);

void report_add_library_races(Report *report, const char *library, uint64_t count);

uint64_t report_count(const Report *report, Severity severity);
const char *report_severity_name(Severity severity);
