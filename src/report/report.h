// The report: what the checks observed, put into words. It is made in stages,
//
//     Finding records -> resolve.c -> incidents -> merge.c -> explain.c -> Report
//
// and the renderers (text.c, json.c, sarif.c, html.c) see only the last, which is plain strings and
// numbers. All arrays are stb_ds arrays, and a report lasts as long as the command.
#pragma once

#include "finding/channel.h"
#include "report/excerpt.h"
#include "report/picture.h"

#include <stdio.h>

enum { REPORT_VERSION = 1 }; // of the JSON format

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
    Picture picture;
} ReportFinding;

// What the command saw of the program's run.
typedef struct {
    double seconds;
    int signal; // that ended the program, or 0
    bool interrupted;
} RunFacts;

typedef struct {
    const char *device;
    uint64_t launches_checked;
    uint64_t launches_unchecked; // for any reason, such as these two:
    uint64_t launches_skipped, launches_in_libraries;
    uint64_t suppressed; // findings
    double seconds;
    ReportFinding *findings; // in the order of their first occurrence
    ReportFinding *notices;  // why the run could not be checked, or where it was stopped
    const char **omissions;  // what was not checked, for the last line
    bool complete;           // kernels ran, and every one that was asked for was checked to its end
} Report;

// Takes over `records`, from channel_collect().
Report report_build(Finding **records, const Tally *tally, RunFacts run);

uint64_t report_count(const Report *report, Severity severity);
const char *report_severity_name(Severity severity);

// What the text and the page both say.
const char *report_where(const ReportFinding *finding); // of one with locations: what follows -->
const char *report_summary(const Report *report);       // the last line
bool report_is_clean(const Report *report);             // all was checked, and nothing found

void report_write_text(const Report *report, FILE *file, bool colour);
bool report_write_json(const Report *report, FILE *file);  // false if writing failed
bool report_write_sarif(const Report *report, FILE *file); // likewise
bool report_write_html(const Report *report, FILE *file);  // likewise
