// The processes that descend from this one. As a subreaper it inherits their orphans, so these are
// all that the run started, and no others.
#pragma once

#include "base/base.h"

#include <sys/types.h>

typedef struct {
    pid_t id;
    char name[16];
    bool can_launch;  // it holds CUDA code, and was not forked after CUDA had started
    bool is_detached; // it has left the command's session, as a server does
    double cpu_seconds;
} Relative;

// Those that are alive, as an stb_ds array to free.
Relative *family_list(void);

// Signals all but servers, which are detached and cannot launch. False if none was signalled.
bool family_signal(int number);
