// Where the command is installed, and the tools that it finds from there. No path is built in, so
// an installation can be moved as a whole.
#pragma once

// The folder that holds bin/warpcheck and lib/warpcheck.
const char *installation_prefix(void);

// The path of the nvcc to use, or NULL if there is none.
const char *installation_nvcc(void);

// The interpreter for a .py file: a path, or a name to look up in PATH.
const char *installation_python(void);
