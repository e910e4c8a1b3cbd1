// The command's part in notebooks. The rest is in python/warpcheck_hooks/notebook.
#pragma once

#include "cli/options.h"

bool path_is_notebook(const char *path);

// Does not return if the command line asks for what a notebook cannot give.
void notebook_check_options(const Options *options);
// Adds the words between Python's name and the notebook's.
void notebook_add_runner(char ***words);

// Installs a Jupyter kernel that runs under this command, with the options that `argv` gives it.
_Noreturn void notebook_install_kernel(const Options *options, char **argv);
