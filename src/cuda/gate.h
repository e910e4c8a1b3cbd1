// The gate that every call passes: it finds the implementation, notes the call's name, takes the
// lock, checks or makes what the call needs, and keeps the runtime's last error.
//
// No CUDA call takes a floating-point argument or returns more than one register, so the gate can
// forward any call's arguments as six registers and a fixed number of stack words.
#pragma once

#include "runtime/status.h"

// Each level includes those before it. The runtime creates what is missing; the driver fails.
typedef enum {
    NEEDS_NO_LOCK, // and the result does not become the runtime's last error
    NEEDS_NOTHING,
    NEEDS_DRIVER,  // cuInit
    NEEDS_HANDLE,  // no sticky error; the handle that it frees implies the context
    NEEDS_CONTEXT, // a current context
    NEEDS_WORK,    // a launch, copy or fill, whose failure is a finding
} Needs;

typedef struct {
    uint64_t words[10]; // more than any call passes
} StackArguments;

typedef struct GateFrame {
    uint64_t registers[6];
    uint64_t alignment;
    const void *return_address;
    StackArguments stack;
} GateFrame;

uint64_t gate_pass(uint32_t number, const GateFrame *frame);     // called by exports.S
uint64_t gate_dispatch(uint32_t number, const GateFrame *frame); // the CPU engine's

// Calls a function with the frame's arguments. This reads past them in the caller's stack.
__attribute__((no_sanitize("address", "undefined"))) static inline uint64_t
gate_invoke(void (*function)(void), const GateFrame *frame)
{
    typedef uint64_t Any(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                         StackArguments);
    const uint64_t *r = frame->registers;
    return ((Any *)function)(r[0], r[1], r[2], r[3], r[4], r[5], frame->stack);
}

extern _Thread_local Status gate_last_error;
