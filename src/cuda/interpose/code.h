// The code that the program has loaded: which PTX each of its kernels' handles stands for.
#pragma once

#include "cuda/interpose/context.h"
#include "runtime/module.h"

typedef struct {
    Function *function;  // NULL for a library's kernel, which is not checked
    CUfunction original; // in this context, with the attributes that the program has set
    bool is_tiled;       // by a compiler such as Triton; see `is_tiled` in GpuContext
} FoundKernel;

// The function is resolved, and has no `kernel` if there is no PTX for it.
FoundKernel code_find(const void *handle, RealContext *context);
Function *code_function(const void *handle); // in the current context
bool code_is_users(const void *handle);
// Registers a function that the driver has derived from a CUkernel, as in a graph's node.
void code_recognise(CUfunction function);

void code_note_ptx(const void *cubin, const void *const *units, const size_t *sizes, size_t count,
                   bool is_tiled);
