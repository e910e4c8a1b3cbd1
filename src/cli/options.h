// The command line. Options end at the first word that is not one: the rest is the program's.
#pragma once

#include "finding/channel.h"

typedef enum { DEVICE_AUTO, DEVICE_CPU, DEVICE_GPU } Device;

typedef struct {
    Device device;
    unsigned target; // 80 for compute_80: what to build a .cu file for
    Settings settings;
    bool optimize;
    char **nvcc_flags;     // stb_ds array of words
    const char *json_path; // or NULL
    char **command;        // the program or source file, then its arguments; ends with NULL
} Options;

// Does not return after --help, --version or bad usage.
Options options_parse(int argc, char **argv);
