// Modules linked into a program: which definition each name stands for.
#pragma once

#include "ptx/ptx.h"

typedef struct {
    PtxVariable *variable; // one of the two, or neither for an unknown name
    PtxFunction *function;
} PtxSymbol;

typedef struct {
    PtxModule **modules; // stb_ds array
    struct PtxNames *names;
} PtxProgram;

PtxProgram *ptx_link(PtxModule *const *modules, size_t count);

// What `name` means within module `from`: its own internal definition, else the program's visible
// one, else the bare declaration. With no `from`, a definition in any module.
PtxSymbol ptx_resolve(const PtxProgram *program, const PtxModule *from, const char *name);

// The functions with a body whose address is taken, as an stb_ds array.
const PtxFunction **ptx_functions_pointed_to(const PtxProgram *program);
