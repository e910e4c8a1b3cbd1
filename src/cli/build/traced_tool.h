// Runs a build tool, and learns all that its result depends on in the file system: each path that
// it or a child opens, runs or only looks for. That takes in the compilers and libraries, and a
// header that is missing today and would hide another one tomorrow.
#pragma once

#include "cache/store.h"

typedef struct {
    int status;         // as waitpid() gives it
    bool is_known;      // nothing but the inputs went into the result
    CacheInput *inputs; // stb_ds array. A file that the tool wrote is there as it was left.
    char *messages;     // stb_ds array: its output and errors, which went to standard error too
} ToolRun;

// Paths in `own_folder` are no inputs. Where the system forbids tracing, the tool runs all the
// same.
ToolRun tool_run_traced(char **words, const char *own_folder);

// In place of this process.
_Noreturn void tool_run(char **words);
