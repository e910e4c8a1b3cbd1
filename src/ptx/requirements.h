// What PTX needs of its target. nvcc passes inline assembly through unseen when it makes only PTX,
// so a module may hold instructions that its target lacks, and then no GPU loads it.
#pragma once

#include "finding/target.h"
#include "ptx/ptx.h"

typedef struct {
    const char *name; // of an opcode or a function; NULL if the module's target has all it needs
    Target target;    // that has it
} Requirement;

// Of several, the one with the newest target.
Requirement ptx_unmet_requirement(const PtxModule *module);

static inline Target ptx_target(const PtxModule *module)
{
    return (Target){module->target, {*module->target_suffix}};
}
