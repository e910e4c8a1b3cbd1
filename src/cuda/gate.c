// The CPU library's gate: from an exported name to its row in entry_points.def and its api_ call.
#include "cuda/gate.h"

#include "cuda/api.h"
#include "cuda/context.h"
#include "cuda/names.h"
#include "finding/refusal.h"
#include "runtime/memory.h"
#include "runtime/process/python.h"
#include "runtime/streams/callback.h"

typedef struct {
    const char *name;
    const char *same_as;
    void (*function)(void);
    Needs needs;
} EntryPoint;

// An exported name, once it has been called.
typedef struct {
    const EntryPoint *entry;
    Call call;
} Route;

static const EntryPoint entry_points[] = {
#define CALL(name, needs) {#name, NULL, (void (*)(void))api_##name, NEEDS_##needs},
#define SAME(name, other) {#name, #other, NULL, 0},
#include "cuda/entry_points.def"
#undef CALL
#undef SAME
};

static const Route *_Atomic routes[MOST_NAMES];

_Thread_local Status gate_last_error;

static const EntryPoint *find_entry_point(const char *name)
{
    for (const EntryPoint *entry = entry_points; entry < entry_points + COUNT_OF(entry_points);
         entry++)
        if (strcmp(entry->name, name) == 0)
            return entry->same_as ? find_entry_point(entry->same_as) : entry;
    return NULL;
}

static void refuse_call(void)
{
    channel_refuse(finding_new_refusal(WAY_OUT_GPU, NULL),
                   "the program calls %s, which warpcheck does not support on the CPU",
                   call_current.name);
}

static const Route *new_route(uint32_t number)
{
    channel_connect(); // now, while the program has descriptors left and has not forked
    Route *route = NEW(Route);
    char *name = names_describe(number, &route->call);
    static const EntryPoint missing = {.function = refuse_call, .needs = NEEDS_NOTHING};
    route->entry = find_entry_point(name) ?: &missing;
    free(name);
    return route;
}

static Status provide(Needs needs)
{
    if (needs < NEEDS_DRIVER)
        return CUDA_SUCCESS;
    Status status = context_require_driver();
    if (status || needs < NEEDS_HANDLE)
        return status;
    if (callback_is_running())
        return CUDA_ERROR_NOT_PERMITTED;
    status = context_require_current();
    return status && needs > NEEDS_HANDLE ? status : device_current()->sticky_error;
}

static const char *reason_for(Status status)
{
    return context_process_is_forked()
               ? "this process was forked after CUDA had started, and so cannot use it; fork "
                 "before the first CUDA call, or start a new program"
               : status_description(call_current.api, status);
}

typedef struct {
    const EntryPoint *entry;
    const GateFrame *frame;
    Status status;
} Invocation;

static void invoke(void *argument)
{
    Invocation *call = argument;
    call->status = (Status)gate_invoke(call->entry->function, call->frame);
}

static Status invoke_or_give_up(const EntryPoint *entry, const GateFrame *frame)
{
    Invocation call = {entry, frame, CUDA_ERROR_NOT_SUPPORTED};
    unsigned refusals = refusals_survived;
    if (!refusal_attempt(invoke, &call))
        memory_excuse_all(EXEMPT_REFUSED_CALL);
    // A launch was given up. A script should not go on with its results, but C code may exit on an
    // error, and so end all the tests.
    bool must_raise = refusals_survived != refusals && host_stack_has_script();
    return must_raise ? CUDA_ERROR_NOT_SUPPORTED : call.status;
}

static bool is_sticky(Status status)
{
    for (int device = 0; device < device_count(); device++)
        if (device_at(device)->sticky_error == status)
            return true;
    return device_current()->sticky_error;
}

static Status invoke_locked(const EntryPoint *entry, const GateFrame *frame)
{
    // Capture the stack first: another thread may hold Python's GIL while it waits for our lock.
    if (entry->needs >= NEEDS_HANDLE)
        python_provide_stack();
    if (entry->needs >= NEEDS_HANDLE && host_stack_asks_script())
        call_site();
    call_lock();
    Status status = provide(entry->needs);
    if (!status)
        status = invoke_or_give_up(entry, frame);

    // A sticky error is no new finding: the abort that caused it has been reported.
    if (status && entry->needs == NEEDS_WORK && !call_current.refused && !is_sticky(status))
        call_refuse(status, reason_for(status));
    call_unlock();

    if (status && status != CUDA_ERROR_NOT_READY && call_current.api == API_RUNTIME)
        gate_last_error = status;
    return status;
}

uint64_t gate_dispatch(uint32_t number, const GateFrame *frame)
{
    const Route *route = routes[number];
    if (UNLIKELY(!route))
        routes[number] = route = new_route(number);

    Call outer = call_current;
    call_current = route->call;
    call_current.caller = frame->return_address;
    uint64_t result = route->entry->needs == NEEDS_NO_LOCK
                          ? gate_invoke(route->entry->function, frame)
                          : (uint64_t)invoke_locked(route->entry, frame);
    call_current = outer;
    return result;
}
