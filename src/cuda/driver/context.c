// The calls on contexts: making them, each thread's stack of them, their settings and their limits.
#include "cuda/context.h"

#include "cuda/api.h"
#include "cuda/graph/capture.h"
#include "cuda/handle.h"
#include "cuda/runtime/registry.h"
#include "finding/channel.h"
#include "runtime/memory.h"
#include "runtime/peer.h"

enum { CONTEXT_API_VERSION = 3020 };

static const size_t default_limits[CONTEXT_LIMITS] = {
    [CU_LIMIT_STACK_SIZE] = 1024,
    [CU_LIMIT_PRINTF_FIFO_SIZE] = 1 << 20,
    [CU_LIMIT_MALLOC_HEAP_SIZE] = 8 << 20,
    [CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH] = 2,
    [CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT] = 2048,
    [CU_LIMIT_MAX_L2_FETCH_GRANULARITY] = 64,
};

static bool initialized, forked;
static _Thread_local Context **stack;
static _Thread_local int chosen_device; // by cudaSetDevice

// --- Initialization

static void in_forked_child(void)
{
    forked = initialized;
    call_unlock();
}

// Another thread may hold the lock before CUDA has started, too.
__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(call_lock, call_unlock, in_forked_child);
}

CUresult api_cuInit(unsigned flags)
{
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (!initialized)
        channel_keep_mark();
    initialized = true;
    return forked ? CUDA_ERROR_NOT_INITIALIZED : CUDA_SUCCESS;
}

bool context_process_has_driver(void)
{
    return initialized && !forked;
}

bool context_process_is_forked(void)
{
    return forked;
}

Status context_require_driver(void)
{
    if (call_current.api == API_RUNTIME)
        return api_cuInit(0);
    return context_process_has_driver() ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

// --- Creating and destroying

static Context *current(void)
{
    return arrlen(stack) > 0 ? arrlast(stack) : NULL;
}

static void follow_stack(void)
{
    device_select(current() ? current()->device : device_at(chosen_device));
}

static void push(Context *context)
{
    arrput(stack, context);
    follow_stack();
}

static Context *pop(void)
{
    Context *context = arrpop(stack);
    follow_stack();
    return context;
}

static bool is_primary(const Context *context)
{
    return context == &context->device->primary;
}

static void set_limit(Context *context, CUlimit limit, size_t value)
{
    context->limits[limit] = value;
    if (limit == CU_LIMIT_MALLOC_HEAP_SIZE)
        context->device->heap.limit = value;
    if (limit == CU_LIMIT_STACK_SIZE)
        context->device->stack_limit = value;
}

static void activate(Context *context)
{
    static uint64_t last_id;
    if (context->active)
        return;
    *context = (Context){context->device, .active = true, .id = ++last_id, .flags = context->flags};
    handle_add(HANDLE_CONTEXT, context, NULL);
    for (unsigned limit = 0; limit < CONTEXT_LIMITS; limit++)
        set_limit(context, limit, default_limits[limit]);
}

static void deactivate(Context *context)
{
    if (!context->active)
        return;
    ON_DEVICE(context->device);
    queue_wait_for_device();
    memory_free_context(context);
    handle_destroy_context(context);
    context->device->fault = context->device->sticky_error = CUDA_SUCCESS;
    if (is_primary(context)) {
        memory_free_heap(context->device);
        peer_disconnect(context->device);
        registry_reset();
    }
    context->active = false;
}

void context_use_primary(Device *device)
{
    device->primary_references += !device->runtime_holds_primary;
    device->runtime_holds_primary = true;
    chosen_device = device->ordinal;
    activate(&device->primary);
    api_cuCtxSetCurrent(&device->primary);
}

Status context_require_current(void)
{
    Context *context = current();
    if (call_current.api == API_RUNTIME &&
        (!context || (is_primary(context) && !context->active))) {
        context_use_primary(device_current());
        context = current();
    }
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    call_current.context = context;
    return context->active ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

// Many calls take a null context for the current one.
static Context *given_or_current(CUcontext context)
{
    return handle_get(HANDLE_CONTEXT, context ? context : current());
}

static Status check_flags(unsigned flags, CUdevice device)
{
    return flags & ~CU_CTX_FLAGS_MASK ? CUDA_ERROR_INVALID_VALUE : api_check_device(device);
}

CUresult api_cuCtxCreate_v2(CUcontext *result, unsigned flags, CUdevice device)
{
    Status status = result ? check_flags(flags, device) : CUDA_ERROR_INVALID_VALUE;
    if (status)
        return status;
    Context *context = NEW(Context);
    *context = (Context){device_at(device), .flags = flags};
    activate(context);
    push(context);
    return ANSWER(result, context);
}

CUresult api_cuCtxCreate_v3(CUcontext *result, CUexecAffinityParam *affinity, int count,
                            unsigned flags, CUdevice device)
{
    if (affinity && count > 0)
        return CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY;
    return api_cuCtxCreate_v2(result, flags, device);
}

CUresult api_cuCtxCreate_v4(CUcontext *result, CUctxCreateParams *options, unsigned flags,
                            CUdevice device)
{
    if (!options)
        return api_cuCtxCreate_v2(result, flags, device);
    if (options->cigParams)
        return CUDA_ERROR_NOT_SUPPORTED;
    return api_cuCtxCreate_v3(result, options->execAffinityParams, options->numExecAffinityParams,
                              flags, device);
}

// The Context is not freed, since other threads may still have it on their stacks.
CUresult api_cuCtxDestroy_v2(CUcontext context)
{
    if (!context)
        return CUDA_ERROR_INVALID_VALUE;
    if (!handle_get(HANDLE_CONTEXT, context) || is_primary(context))
        return CUDA_ERROR_INVALID_CONTEXT;
    handle_destroy(context);
    deactivate(context);
    if (current() == context)
        pop();
    return CUDA_SUCCESS;
}

CUresult api_cuCtxDetach(CUcontext context)
{
    return context == current() ? api_cuCtxDestroy_v2(context) : CUDA_ERROR_INVALID_CONTEXT;
}

// --- The primary context

CUresult api_cuDevicePrimaryCtxRetain(CUcontext *result, CUdevice ordinal)
{
    Device *device = device_at(ordinal);
    Status status = device ? ANSWER(result, &device->primary) : CUDA_ERROR_INVALID_DEVICE;
    if (!status) {
        device->primary_references++;
        activate(&device->primary);
    }
    return status;
}

CUresult api_cuDevicePrimaryCtxRelease_v2(CUdevice ordinal)
{
    Device *device = device_at(ordinal);
    if (!device || device->primary_references == 0)
        return device ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_INVALID_DEVICE;
    if (--device->primary_references == 0)
        deactivate(&device->primary);
    return CUDA_SUCCESS;
}

CUresult api_cuDevicePrimaryCtxReset_v2(CUdevice device)
{
    if (device_at(device))
        deactivate(&device_at(device)->primary);
    return api_cuDevicePrimaryCtxSetFlags_v2(device, 0);
}

CUresult api_cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned flags)
{
    Status status = check_flags(flags, device);
    if (!status)
        device_at(device)->primary.flags = flags;
    return status;
}

CUresult api_cuDevicePrimaryCtxGetState(CUdevice ordinal, unsigned *flags, int *active)
{
    const Device *device = device_at(ordinal);
    return device ? ANSWER(flags, device->primary.flags) ?: ANSWER(active, device->primary.active)
                  : CUDA_ERROR_INVALID_DEVICE;
}

// --- The thread's stack

CUresult api_cuCtxPushCurrent_v2(CUcontext context)
{
    if (!handle_get(HANDLE_CONTEXT, context))
        return context ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_INVALID_VALUE;
    push(context);
    return CUDA_SUCCESS;
}

CUresult api_cuCtxPopCurrent_v2(CUcontext *result)
{
    if (!current())
        return CUDA_ERROR_INVALID_CONTEXT;
    Context *context = pop();
    (void)ANSWER(result, context);
    return CUDA_SUCCESS;
}

CUresult api_cuCtxSetCurrent(CUcontext context)
{
    if (context && !handle_get(HANDLE_CONTEXT, context))
        return CUDA_ERROR_INVALID_CONTEXT;
    api_cuCtxPopCurrent_v2(NULL);
    return context ? api_cuCtxPushCurrent_v2(context) : CUDA_SUCCESS;
}

CUresult api_cuCtxGetCurrent(CUcontext *result)
{
    return ANSWER(result, current());
}

// --- Queries and settings

CUresult api_cuCtxGetDevice_v2(CUdevice *device, CUcontext context)
{
    context = given_or_current(context);
    return context ? ANSWER(device, context->device->ordinal) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult api_cuCtxGetDevice(CUdevice *device)
{
    return api_cuCtxGetDevice_v2(device, NULL);
}

CUresult api_cuCtxGetApiVersion(CUcontext context, unsigned *version)
{
    return given_or_current(context) ? ANSWER(version, CONTEXT_API_VERSION)
                                     : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult api_cuCtxGetId(CUcontext context, unsigned long long *id)
{
    context = given_or_current(context);
    return context ? ANSWER(id, context->id) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult api_cuCtxGetFlags(unsigned *flags)
{
    return ANSWER(flags, current()->flags);
}

CUresult api_cuCtxSetFlags(unsigned flags)
{
    Status status = check_flags(flags, current()->device->ordinal);
    if (!status)
        current()->flags = flags;
    return status;
}

static Status check_limit(CUlimit limit)
{
    if (limit >= CU_LIMIT_MAX)
        return CUDA_ERROR_INVALID_VALUE;
    return (unsigned)limit < CONTEXT_LIMITS ? CUDA_SUCCESS : CUDA_ERROR_UNSUPPORTED_LIMIT;
}

CUresult api_cuCtxGetLimit(size_t *value, CUlimit limit)
{
    return check_limit(limit) ?: ANSWER(value, current()->limits[limit]);
}

CUresult api_cuCtxSetLimit(CUlimit limit, size_t value)
{
    Status status = check_limit(limit);
    if (!status)
        set_limit(current(), limit, value);
    return status;
}

CUresult api_cuCtxGetCacheConfig(CUfunc_cache *config)
{
    return ANSWER(config, current()->cache);
}

CUresult api_cuCtxSetCacheConfig(CUfunc_cache config)
{
    if (config > CU_FUNC_CACHE_PREFER_EQUAL)
        return CUDA_ERROR_INVALID_VALUE;
    current()->cache = config;
    return CUDA_SUCCESS;
}

// Shared memory banks have a fixed size, so setting the size does nothing.
CUresult api_cuCtxGetSharedMemConfig(CUsharedconfig *config)
{
    return ANSWER(config, CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE);
}

CUresult api_cuCtxSetSharedMemConfig(CUsharedconfig config)
{
    return config > CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE ? CUDA_ERROR_INVALID_VALUE
                                                              : CUDA_SUCCESS;
}

CUresult api_cuCtxGetStreamPriorityRange(int *least, int *greatest)
{
    (void)ANSWER(least, 0);
    (void)ANSWER(greatest, model_chosen()->highest_priority);
    return CUDA_SUCCESS;
}

CUresult api_cuCtxSynchronize(void)
{
    return capture_forbid_device_wait() ?: queue_wait_for_device();
}

CUresult api_cuCtxSynchronize_v2(CUcontext context)
{
    context = given_or_current(context);
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    ON_DEVICE(context->device);
    return api_cuCtxSynchronize();
}

// There is no profiler and no cache, so this call and its aliases have nothing to do.
CUresult api_cuProfilerStart(void)
{
    return CUDA_SUCCESS;
}

// The driver's log stays empty: what it would say is in the report.
CUresult api_cuLogsRegisterCallback(CUlogsCallback callback, UNUSED void *data,
                                    CUlogsCallbackHandle *handle)
{
    (void)ANSWER(handle, (CUlogsCallbackHandle)callback);
    return callback ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult api_cuLogsUnregisterCallback(CUlogsCallbackHandle handle)
{
    return handle ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
