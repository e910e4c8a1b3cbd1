// From an exported name to its row in the table of entry points, and through to the implementation.
#include "api/gate.h"

#include "api/api.h"
#include "api/context.h"
#include "finding/channel.h"
#include "host/callback.h"
#include "host/device.h"

enum { STUB_BYTES = 16 };

typedef uint64_t Implementation(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                                StackArguments);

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
#include "api/entry_points.def"
#undef CALL
#undef SAME
};

static const char *const exported_names[] = {
#define EXPORT(name) #name,
#include "cuda_names.inc"
#undef EXPORT
};

extern char gate_stubs[][STUB_BYTES];
static const Route *_Atomic routes[COUNT_OF(exported_names)];

_Thread_local Status gate_last_error;

static int compare_names(const void *name, const void *element)
{
    return strcmp(name, *(const char *const *)element);
}

void *gate_find(const char *name)
{
    const char *const *found = bsearch(name, exported_names, COUNT_OF(exported_names),
                                       sizeof *exported_names, compare_names);
    return found ? gate_stubs[found - exported_names] : NULL;
}

static const EntryPoint *find_entry_point(const char *name)
{
    for (const EntryPoint *entry = entry_points; entry < entry_points + COUNT_OF(entry_points);
         entry++)
        if (strcmp(entry->name, name) == 0)
            return entry->same_as ? find_entry_point(entry->same_as) : entry;
    return NULL;
}

// A name is the one that the user wrote, perhaps with underscores before it and suffixes after it.
static const Route *new_route(const char *exported)
{
    const char *bare = exported + strspn(exported, "_");
    const char *suffix = strstr(exported, "_pt");
    char *name =
        suffix ? must_format("%.*s%s", (int)(suffix - exported), exported, suffix + strlen("_ptsz"))
               : must_format("%s", exported);
    Route *route = NEW(Route);
    route->entry = find_entry_point(name);
    route->call = (Call){.name = must_format("%.*s", (int)strcspn(bare, "_"), bare),
                         .api = starts_with(bare, "cuda") ? API_RUNTIME : API_DRIVER,
                         .per_thread_stream = suffix != NULL};
    free(name);
    if (!route->entry)
        channel_refuse(NULL, "the program calls %s, which warpcheck does not support on the CPU",
                       route->call.name);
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
    return status && needs > NEEDS_HANDLE ? status : device_sticky_error();
}

// The caller's stack is read beyond its arguments.
__attribute__((no_sanitize("address", "undefined"))) static uint64_t invoke(const EntryPoint *entry,
                                                                            const GateFrame *frame)
{
    const uint64_t *r = frame->registers;
    return ((Implementation *)entry->function)(r[0], r[1], r[2], r[3], r[4], r[5], frame->stack);
}

static Status invoke_locked(const EntryPoint *entry, const GateFrame *frame)
{
    // Another thread may hold the interpreter's lock while it waits for ours.
    if (entry->needs >= NEEDS_HANDLE && host_stack_has_script())
        call_site();
    call_lock();
    Status status = provide(entry->needs);
    if (!status)
        status = (Status)invoke(entry, frame);

    // A sticky error only follows from the abort that was reported.
    if (status && entry->needs == NEEDS_WORK && !call_current.refused && !device_sticky_error())
        call_refuse(CAUSE_CALL_REFUSED, status, status_description(call_current.api, status));
    call_unlock();

    if (status && status != CUDA_ERROR_NOT_READY && call_current.api == API_RUNTIME)
        gate_last_error = status;
    return status;
}

uint64_t gate_pass(uint32_t number, const GateFrame *frame)
{
    const Route *route = routes[number];
    if (UNLIKELY(!route))
        routes[number] = route = new_route(exported_names[number]);

    Call outer = call_current;
    call_current = route->call;
    call_current.caller = frame->return_address;
    uint64_t result = route->entry->needs == NEEDS_NO_LOCK
                          ? invoke(route->entry, frame)
                          : (uint64_t)invoke_locked(route->entry, frame);
    call_current = outer;
    return result;
}
