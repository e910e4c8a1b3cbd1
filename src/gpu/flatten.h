// A kernel with all that it calls copied into it. Each instruction then has a call stack of its
// own, and what the checks keep for a thread can stay in registers.
#pragma once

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

static inline bool is_dynamic_shared(const PtxVariable *variable)
{
    return variable->space == PTX_SPACE_SHARED &&
           (!variable->size || variable->linkage == PTX_EXTERN);
}

// Whether a modifier such as "shared" is among those of an opcode, with or without a "::" part.
bool opcode_has(const char *opcode, const char *modifier);
// Whether its name, before any dot, is one of `names`, which are apart by spaces.
bool opcode_is(const char *opcode, const char *names);
// The bytes of one element of its type, and the number of those.
uint32_t opcode_element_bytes(const char *opcode);
uint32_t opcode_elements(const char *opcode);
