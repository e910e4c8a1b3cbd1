// How the program was built, so that advice on building it has the flags that its author can use.
#pragma once

#include "report/incident.h"

typedef enum {
    TOOLCHAIN_OTHER, // the program loads kernels that were compiled apart from it
    TOOLCHAIN_NVCC,
    TOOLCHAIN_CLANG,
    TOOLCHAIN_COMMAND, // warpcheck built it from a .cu file
    TOOLCHAIN_SCRIPT,
    TOOLCHAIN_PACKAGE, // the code is an installed library's, which the user does not build
    TOOLCHAIN_COUNT
} Toolchain;

// Says that warpcheck itself has built this program.
void toolchain_note_built(const char *program);

// That of the host code which made the incident's call or launch.
Toolchain toolchain_of(const Incident *incident);
