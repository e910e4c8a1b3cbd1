// Runs nvcc or the checked program. Signals sent to the command go on to the child, and the
// command outlives it, to report and to clean up.
#pragma once

#include "base/base.h"

#include <stdatomic.h>

typedef struct {
    char **words;             // ends with NULL; the first is looked up in PATH
    char **variables;         // stb_ds array of NAME=VALUE, which override the environment
    bool is_tool;             // the program's standard input and output are not for it
    atomic_bool *interrupted; // if not NULL, set before a request to stop is passed on
} Child;

typedef struct {
    int start_error; // the errno if it could not be started; else 0
    int status;      // as a shell gives it: 128 + N after signal N
    int signal;      // that ended it, or 0
    bool interrupted;
} ChildEnd;

// From here on, signals wait for child_run(). Call it before making anything that needs removing.
void child_hold_signals(void);

ChildEnd child_run(const Child *child);
