// Walks the calling thread's stack, with libgcc's unwinder.
#pragma once

#include "finding/host_stack.h"

#include <unwind.h>

typedef struct {
    typeof(_Unwind_Backtrace) *walk; // NULL if there is no libgcc
    // What libgcc calls a context's CFA is that of its callee, which is its own stack pointer.
    typeof(_Unwind_GetCFA) *stack_pointer;
    typeof(_Unwind_GetIP) *return_address;
    typeof(_Unwind_GetGR) *saved_register;
} Unwinder;

const Unwinder *unwinder_loaded(void);

typedef struct {
    uint32_t depth;
    const char *returns[HOST_STACK_DEPTH];
} Backtrace;

// As backtrace(), but quick for a stack that it has lately seen.
Backtrace unwinder_backtrace(void);
