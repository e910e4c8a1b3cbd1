// The inside of a HostStack, for this module alone.
#pragma once

#include "finding/site.h"

enum { HOST_STACK_DEPTH = 40 };

struct HostStack {
    const Site *script; // what called the instructions, if there are any
    uint32_t depth;
    const char *instructions[HOST_STACK_DEPTH]; // each within the instruction of its frame
};
