// Where something happened, in the cheap form that a checked process keeps until there is a
// finding. Sites and host stacks are never freed.
#pragma once

#include "base/base.h"

// A point in device code, and through `caller` the calls and inlinings that lead to it.
typedef struct Site {
    const char *file;     // NULL without line information
    const char *function; // mangled
    uint32_t line, column;
    const struct Site *caller;
    bool is_borrowed; // the optimizer left this code without a line, so it has the one before it
} Site;

// The return addresses of a host call. Equal stacks are one object.
typedef struct HostStack HostStack;

const HostStack *host_stack_capture(void);
// In a script, only the interpreter knows the lines that matter. `ask` returns the calling thread's
// Python stack, or NULL, and may have to wait for the interpreter's lock.
// With `interpreter`, an address in its code, the user's native frames that it has called are kept.
void host_stack_set_script(const Site *(*ask)(void), const void *interpreter);
bool host_stack_asks_script(void);
bool host_stack_has_script(void); // and nothing else: a front end with hooks makes the calls
// Whether the calling thread's stack has a frame in the program or library that holds an address.
bool host_stack_passes_through(const void *address);
// Gives this thread's captures that stack, which saves asking the script; NULL ends that.
void host_stack_pin(const HostStack *stack);
// From a signal handler: the stack that begins at the faulting instruction.
const HostStack *host_stack_at_fault(const void *instruction);

// The library that a source file belongs to, or NULL if it is the user's; see library.h.
const char *source_library(const char *path);

static inline bool source_is_library(const char *path)
{
    return source_library(path) != NULL;
}

// Whether this one frame is in a library whose algorithms handle uninitialized values by design
// (CUB, Thrust), as opposed to a thin wrapper such as atomicAdd.
bool site_is_in_algorithm(const Site *site);
// Whether the code is such a library's own, and not a functor or an iterator that the user gave it.
bool site_is_algorithms_own(const Site *site);
// Whether it or any of its callers is in such a library.
bool site_is_under_algorithm(const Site *site);

// Whether it or one of its callers lies in the PTX function with this very string for a name.
static inline bool site_is_within(const Site *site, const char *function)
{
    while (site && site->function != function)
        site = site->caller;
    return site;
}

// Equal for all unrolled copies of one call stack.
uint64_t site_key(const Site *site);
