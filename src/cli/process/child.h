// Runs nvcc or the checked program, in the supervisor. Signals sent to the command go on to the
// child, and the command outlives it and what it leaves running, to report and to clean up.
#pragma once

#include "report/report.h"

typedef struct {
    char **words;     // ends with NULL; the first is looked up in PATH
    char **variables; // stb_ds array of NAME=VALUE, which override the environment
    bool is_tool;     // nvcc, which must not use the program's standard input and output
    bool is_quiet;    // a tool whose messages are not shown
    Tally *tally;     // of the checked program; NULL for a tool
} Child;

typedef struct {
    int start_error; // the errno if it could not be started; else 0
    int status;      // as a shell gives it: 128 + N after signal N
    RunFacts facts;
} ChildEnd;

ChildEnd child_run(const Child *child);
