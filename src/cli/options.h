// The command line. Options end at the first word that is not one: the rest is the program's.
#pragma once

#include "report/suppress.h"

typedef enum { DEVICE_AUTO, DEVICE_CPU, DEVICE_GPU } Device;

typedef enum { ACTION_CHECK, ACTION_EXPLAIN, ACTION_REPORT, ACTION_INSTALL_KERNEL } Action;
typedef enum {
    OUTPUT_LOG,
    OUTPUT_JSON,
    OUTPUT_SARIF,
    OUTPUT_HTML,
    OUTPUT_SUPPRESSIONS,
    OUTPUT_PATCH,
    OUTPUT_COVERAGE,
    OUTPUT_COUNT
} Output;

typedef struct {
    Action action;
    Device device;
    Target target; // what to build a .cu file for
    Settings settings;
    bool optimize, has_no_cache, warnings_are_errors;
    int error_status;
    char **nvcc_flags;                 // stb_ds array of words
    const char *outputs[OUTPUT_COUNT]; // the patterns for their names, or NULL
    const char **suppression_files;    // stb_ds array
    Suppression *suppressions;         // likewise
    char **command; // the program or source file, then its arguments; ends with NULL
} Options;

// Does not return after --help, --version or bad usage.
Options options_parse(int argc, char **argv);

// The bytes that an environment variable states, as in 512M; 0 if it is unset.
uint64_t options_size_in(const char *variable);
