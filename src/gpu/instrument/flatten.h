// A kernel with all that it calls copied into it. Each instruction then has a call stack of its
// own, and what the checks keep for a thread can stay in registers.
#pragma once

#include "gpu/instrument/opcode.h"
#include "ptx/program.h"

typedef struct {
    PtxFunction function;
    const PtxVariable **variables; // stb_ds array: the module's that it names, and all shared ones
    const PtxFunction **externals; // stb_ds array: those that it calls and that have no body
    const char *obstacle;          // why it could not be done, or NULL
} FlatKernel;

// A name in a module becomes a PTX_VARIABLE. Frames of the same depth have the same name, and so
// share their memory.
FlatKernel flatten(const PtxProgram *program, const PtxFunction *kernel);

// Its last step, in flatten_parameters.c.
void flatten_settle_parameters(PtxFunction *flat);

static inline bool is_dynamic_shared(const PtxVariable *variable)
{
    return variable->space == PTX_SPACE_SHARED &&
           (!variable->size || variable->linkage == PTX_EXTERN);
}
