// The environment that puts warpcheck's library between a program and CUDA.
#pragma once

#include "cli/options.h"

// The variables to set, as an stb_ds array of NAME=VALUE. Does not return if there is no library.
char **preload_variables(const Options *options, const char *channel_folder);

// Under another warpcheck, whose library would pass for a GPU's driver, this starts the command
// anew without those variables.
void preload_leave_outer_run(char **argv);
