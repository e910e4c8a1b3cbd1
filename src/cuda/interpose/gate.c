// From an exported name to its observer, or straight to the real driver.
#include "cuda/interpose/code.h"
#include "cuda/interpose/ending.h"
#include "cuda/names.h"
#include "cuda/script.h"
#include "finding/channel.h"
#include "runtime/hazards/footprint.h"
#include "runtime/hazards/guard.h"
#include "runtime/hazards/unread.h"
#include "runtime/memory.h"
#include "runtime/process/objects.h"
#include "runtime/process/python.h"

#include <dlfcn.h>
#include <fnmatch.h>

typedef enum {
    KIND_OF_PASSING,
    KIND_OF_OPAQUE,
    KIND_OF_QUICK,
    KIND_OF_LAUNCH, // as quick, and may leave a backlog; see ending.h
    KIND_OF_WORK,   // may appear in a finding; passes straight through after an abort
} RouteKind;

typedef struct {
    const char *name, *same_as;
    void (*function)(void);
    RouteKind kind;
} Observer;

typedef struct {
    const Observer *observer;
    void (*real)(void);
    Call call;
} Route;

static const Observer observers[] = {
#define OBSERVE(name, kind) {#name, NULL, (void (*)(void))observe_##name, KIND_OF_##kind},
#define SHARED(name, kind) {#name, NULL, (void (*)(void))api_##name, KIND_OF_##kind},
#define SAME(name, other) {#name, #other, NULL, 0},
#define OPAQUE(patterns) {"@(" patterns ")", NULL, NULL, KIND_OF_OPAQUE},
#include "cuda/interpose/observers.def"
    {"*", NULL, NULL, KIND_OF_PASSING},
};

static _Thread_local struct {
    const Route *route;
    const GateFrame *frame;
} current;

static bool has_runtime; // if so, findings name the runtime's calls and errors

// --- The real driver

static void *driver;

static void open_driver(void)
{
    const char *path = channel_tally()->settings.driver;
    channel_keep_mark();
    driver = dlopen(path, RTLD_LAZY);
    if (!driver)
        channel_refuse(NULL, "the driver could not be loaded (%s); use --device=cpu", dlerror());
}

static CUresult missing(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

void *real_function(const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_driver);
    return dlsym(driver, name) ?: (void *)missing;
}

Status forward(void)
{
    return UNLOCKED((Status)gate_invoke(current.route->real, current.frame));
}

// --- Routes

static const Observer *find_observer(const char *name)
{
    const Observer *observer = observers;
    while (fnmatch(observer->name, name, FNM_EXTMATCH) != 0)
        observer++;
    return observer->same_as ? find_observer(observer->same_as) : observer;
}

static const Route *route_for(uint32_t number)
{
    static const Route *_Atomic routes[MOST_NAMES];
    const Route *known = routes[number];
    if (LIKELY(known))
        return known;
    Route *route = NEW(Route);
    char *name = names_describe(number, &route->call);
    route->observer = find_observer(name);
    route->real = (void (*)(void))real_function(names_text(number));
    free(name);
    routes[number] = route;
    return route;
}

bool interposer_is_in_launch_call(void)
{
    return current.route && current.route->observer->kind == KIND_OF_LAUNCH;
}

HostCall interposer_site(void)
{
    call_unlock();
    HostCall call = call_site();
    call_lock();
    return call;
}

void interposer_assume_synced(void)
{
    StreamClock all = NULL;
    memory_excuse_all(EXEMPT_UNSEEN_WRITES);
    guard_open_mixed_pages();
    stream_observe_devices(ALL_DEVICES, &all);
    footprint_host_waited(all, &(HostCall){0});
    arrfree(all);
}

static Status forward_opaque(void)
{
    if (strstr(call_current.name, "Wait") || strstr(call_current.name, "MemOp"))
        interposer_expect_blocking();
    if (fnmatch("@(cuMemMap|cuIpcOpen*|cu*Mapped*|cuMemPoolImport*|cuMulticast*)",
                call_current.name, FNM_EXTMATCH) == 0)
        interposer_expect_unknown_memory();
    if (starts_with(call_current.name, "cuDevicePrimaryCtxRelease")) // as the runtime does at exit
        unread_check_all();
    queue_finish_host_functions(NULL, HOST_FUNCTION_PATIENCE);
    interposer_assume_synced();
    interposer_forget_borrowed();
    return forward();
}

static Status observe(const Observer *observer)
{
    if (observer->kind != KIND_OF_LAUNCH)
        ending_catch_up();
    if (observer->kind == KIND_OF_OPAQUE)
        return forward_opaque();
    if (observer->kind == KIND_OF_WORK)
        call_current.context = context_current();
    if (observer->kind == KIND_OF_WORK && device_current()->fault)
        return forward();
    return (Status)gate_invoke(observer->function, current.frame);
}

uint64_t interposer_dispatch(uint32_t number, const GateFrame *frame)
{
    const Route *route = route_for(number);
    if (route->observer->kind == KIND_OF_PASSING || interposer_is_in_callback())
        return gate_invoke(route->real, frame);

    Call outer = call_current;
    typeof(current) outer_current = current;
    call_current = route->call;
    call_current.api = has_runtime && !host_stack_has_script() ? API_RUNTIME : API_DRIVER;
    call_current.caller = frame->return_address;
    call_current.is_in_driver = true;
    current = (typeof(current)){route, frame};
    if (route->observer->kind == KIND_OF_WORK)
        python_provide_stack();
    if (route->observer->kind == KIND_OF_WORK && host_stack_asks_script())
        call_site();
    call_lock();
    Status status = observe(route->observer);
    call_unlock();
    current = outer_current;
    call_current = outer;
    return (uint64_t)status;
}

static Stream *find_stream(CUstream handle)
{
    return interposer_is_capturing(handle) ? NULL : interposer_stream(handle);
}

const Engine gpu_engine = {
    .dispatch = interposer_dispatch,
    .launch = interposer_launch,
    .transfer = interposer_transfer,
    .routine = interposer_routine,
    .encode_map = interposer_encode_map,
    .move_map = interposer_move_map,
    .allocation_at = interposer_memory_at,
    .array_region = interposer_array_region,
    .find_function = code_function,
    .find_stream = find_stream,
    .peek = interposer_peek,
    .read = interposer_read,
    .free_quietly = interposer_free_quietly,
    .note_ptx = code_note_ptx,
};

// --- Looking up

CUresult observe_cuGetExportTable(UNUSED const void **table, UNUSED const CUuuid *id)
{
    has_runtime |= !names_is_compiler(basename(object_holding(call_current.caller) ?: ""));
    return forward();
}

CUresult observe_cuGetProcAddress(const char *name, void **function, int release, cuuint64_t flags)
{
    if (name && function && script_service(name))
        return ANSWER(function, script_service(name));
    Status status = forward();
    int number = status || !*function ? NAME_IS_UNKNOWN : names_look_up(name, release, flags);
    if (number >= 0 && route_for((uint32_t)number)->observer->kind != KIND_OF_PASSING)
        *function = names_stub(number);
    return status;
}
