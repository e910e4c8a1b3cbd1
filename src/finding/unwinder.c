// Unwinding costs more than a small launch, and a loop makes its calls from the same few stacks. A
// stack is a known one if it ends at the same address, and each return address is still in place.
#include "finding/unwinder.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

enum { KNOWN_STACKS = 64 };

typedef struct {
    const void *end;
    Backtrace trace;
    const char *const *slots[HOST_STACK_DEPTH]; // where each return address lies
    bool has_begun;
} KnownStack;

static Unwinder unwinder;
static KnownStack known[KNOWN_STACKS];
// Nothing waits for it, since its holder may be the thread that a signal or a fork has stopped.
static atomic_flag is_in_use = ATOMIC_FLAG_INIT;

// The C library loads it in the same way for backtrace(). Linking it would need a newer glibc.
static void load(void)
{
    void *library = dlopen("libgcc_s.so.1", RTLD_NOW);
    if (library)
        unwinder = (Unwinder){dlsym(library, "_Unwind_Backtrace"), dlsym(library, "_Unwind_GetCFA"),
                              dlsym(library, "_Unwind_GetIP"), dlsym(library, "_Unwind_GetGR")};
}

const Unwinder *unwinder_loaded(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return &unwinder;
}

// The first frame is the walker's own, whose return address is gone once the walk is over.
static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *data)
{
    KnownStack *stack = data;
    const char *address = (const char *)unwinder.return_address(context);
    if (stack->has_begun && address) {
        stack->slots[stack->trace.depth] = (const char *const *)unwinder.stack_pointer(context) - 1;
        stack->trace.returns[stack->trace.depth++] = address;
    }
    stack->has_begun = true;
    return stack->trace.depth < HOST_STACK_DEPTH ? _URC_NO_REASON : _URC_NORMAL_STOP;
}

// From the innermost frame on, so that each slot lies in a frame that exists. A signal's frame
// keeps its return address elsewhere, and never passes.
__attribute__((no_sanitize("address", "thread"))) static bool is_current(const KnownStack *stack)
{
    for (uint32_t i = 0; i < stack->trace.depth; i++)
        if (*stack->slots[i] != stack->trace.returns[i])
            return false;
    return true;
}

__attribute__((noinline)) Backtrace unwinder_backtrace(void)
{
    static uint32_t added;
    const void *end = __builtin_frame_address(0);
    bool has_table = !atomic_flag_test_and_set(&is_in_use);
    const KnownStack *found = NULL;
    for (const KnownStack *each = known; has_table && !found && each < known + KNOWN_STACKS; each++)
        found = each->end == end && is_current(each) ? each : NULL;

    KnownStack fresh = {.end = end};
    if (!found && unwinder_loaded()->walk)
        unwinder.walk(add_frame, &fresh);
    if (!found && has_table)
        known[added++ % KNOWN_STACKS] = fresh;
    Backtrace trace = found ? found->trace : fresh.trace;
    if (has_table)
        atomic_flag_clear(&is_in_use);
    return trace;
}
