// A context is identified by its id as well as its handle, because a reset keeps the handle.
#include "cuda/interpose/context.h"

#include "cuda/interpose/ending.h"
#include "cuda/interpose/recycling.h"
#include "runtime/hazards/unread.h"
#include "runtime/memory.h"

#include <unistd.h>

enum { MAILBOXES_AT_ONCE = 64, SMALLEST_SHADOW = 32 << 20, SHADOW_ALIGNMENT = 256 };

static RealContext **contexts;
static pid_t user; // the process that owns the contexts

// --- The device

static CUstream preparing_stream(const GpuDevice *device)
{
    ((RealContext *)device)->is_preparing = true;
    return ((RealContext *)device)->stream;
}

Status context_finish_preparing(RealContext *context)
{
    bool must_wait = context->is_preparing;
    context->is_preparing = false;
    return must_wait ? REAL(cuStreamSynchronize)(context->stream) : CUDA_SUCCESS;
}

static void free_shadow(RealContext *context, ptrdiff_t index)
{
    if (!context->is_gone)
        REAL(cuMemFreeAsync)(context->shadows[index].address, context->stream);
    arrdelswap(context->shadows, index);
}

bool context_trim(RealContext *context)
{
    ptrdiff_t before = arrlen(context->shadows);
    for (ptrdiff_t i = before - 1; i >= 0; i--)
        if (!context->shadows[i].users)
            free_shadow(context, i);
    REAL(cuStreamSynchronize)(context->stream);
    return arrlen(context->shadows) < before;
}

static uint64_t take_piece(RealContext *context, Shadow *shadow, uint64_t bytes)
{
    if (bytes > shadow->bytes - shadow->used)
        shadow->used = shadow->cleared = 0;
    if (shadow->used + bytes > shadow->cleared) {
        uint64_t end = MIN(shadow->used + MAX(bytes, SMALLEST_SHADOW), shadow->bytes);
        REAL(cuMemsetD32Async)
        (shadow->address + shadow->cleared, 0, (end - shadow->cleared) / sizeof(uint32_t),
         preparing_stream(&context->device));
        shadow->cleared = end;
    }
    shadow->users++;
    shadow->used += bytes;
    return shadow->address + shadow->used - bytes;
}

// Allocates in stream order, since any other kind of free would wait for the program's kernels.
static uint64_t allocate(const GpuDevice *device, uint64_t bytes, bool lasts)
{
    RealContext *context = (RealContext *)device;
    bytes = ROUND_UP(bytes, SHADOW_ALIGNMENT);
    FOR_EACH (shadow, context->shadows)
        if (!lasts && !shadow->lasts && bytes <= shadow->bytes - (shadow->users ? shadow->used : 0))
            return take_piece(context, shadow, bytes);
    if (!lasts)
        context_trim(context);
    // Over-allocate a little, since the next launch may need more.
    uint64_t capacity =
        lasts ? bytes : ROUND_UP(bytes + MIN(bytes / 4, 256 * MIB), SMALLEST_SHADOW);
    CUdeviceptr address = 0;
    while (REAL(cuMemAllocAsync)(&address, capacity, context->stream))
        if (!recycling_release_all())
            return 0;
    arrput(context->shadows, ((Shadow){address, capacity, .lasts = lasts}));
    return take_piece(context, &arrlast(context->shadows), bytes);
}

static void release(const GpuDevice *device, uint64_t address)
{
    RealContext *context = (RealContext *)device;
    for (ptrdiff_t i = arrlen(context->shadows) - 1; i >= 0; i--) {
        Shadow *shadow = &context->shadows[i];
        if (address - shadow->address < shadow->bytes && !--shadow->users && shadow->lasts)
            free_shadow(context, i);
    }
}

static void fill(const GpuDevice *device, uint64_t address, uint8_t value, uint64_t bytes)
{
    REAL(cuMemsetD8Async)(address, value, bytes, preparing_stream(device));
}

static void upload(const GpuDevice *device, uint64_t to, const void *from, uint64_t bytes)
{
    REAL(cuMemcpyHtoDAsync_v2)(to, from, bytes, preparing_stream(device));
}

static bool download(const GpuDevice *device, void *to, uint64_t from, uint64_t bytes)
{
    const RealContext *context = (RealContext *)device;
    return !context->is_gone && !REAL(cuMemcpyDtoHAsync_v2)(to, from, bytes, context->stream) &&
           !REAL(cuStreamSynchronize)(context->stream);
}

// Registers many at once, since that may wait for running kernels. The pages outlive the context.
static void add_mailboxes(RealContext *context)
{
    size_t total = (size_t)MAILBOXES_AT_ONCE * GPU_MAILBOX_BYTES;
    char *bytes = must_map(total);
    CUdeviceptr address = 0;
    if (REAL(cuMemHostRegister_v2)(bytes, total, CU_MEMHOSTREGISTER_DEVICEMAP) ||
        REAL(cuMemHostGetDevicePointer_v2)(&address, bytes, 0))
        return;
    for (size_t at = 0; at < total; at += GPU_MAILBOX_BYTES)
        arrput(context->mailboxes, ((GpuMailbox){bytes + at, address + at}));
}

static GpuMailbox take_mailbox(const GpuDevice *device)
{
    RealContext *context = (RealContext *)device;
    if (!arrlen(context->mailboxes))
        add_mailboxes(context);
    return arrlen(context->mailboxes) ? arrpop(context->mailboxes) : (GpuMailbox){0};
}

static void give_back_mailbox(const GpuDevice *device, GpuMailbox mailbox)
{
    arrput(((RealContext *)device)->mailboxes, mailbox);
}

// --- Contexts

int context_attribute(const RealContext *context, CUdevice_attribute attribute)
{
    int *known = &((RealContext *)context)->attributes[attribute];
    if (!*known)
        REAL(cuDeviceGetAttribute)(known, attribute, context->ordinal);
    return *known;
}

CUevent context_take_event(RealContext *context)
{
    CUevent event = arrlen(context->events) ? arrpop(context->events) : NULL;
    if (!event)
        REAL(cuEventCreate)(&event, CU_EVENT_DISABLE_TIMING);
    return event;
}

size_t context_count(void)
{
    return arrlenu(contexts);
}

static void forget(ptrdiff_t index)
{
    RealContext *context = contexts[index];
    arrdelswap(contexts, index);
    context->is_gone = true;
    interposer_forget_memory(context);
    device_current()->fault = device_current()->sticky_error = CUDA_SUCCESS;
}

RealContext *context_current(void)
{
    CUcontext handle = NULL;
    unsigned long long id = 0;
    if (REAL(cuCtxGetCurrent)(&handle) || !handle || REAL(cuCtxGetId)(handle, &id))
        return NULL;
    for (ptrdiff_t i = arrlen(contexts) - 1; i >= 0; i--) {
        if (contexts[i]->id == id)
            return contexts[i];
        if (contexts[i]->handle == handle)
            forget(i);
    }
    RealContext *context = NEW_WITH(
        RealContext, {allocate, release, fill, upload, download, take_mailbox, give_back_mailbox},
        handle, .id = id);
    REAL(cuStreamCreate)(&context->stream, CU_STREAM_NON_BLOCKING);
    REAL(cuCtxGetDevice)(&context->ordinal);
    REAL(cuDeviceTotalMem_v2)(&context->memory, context->ordinal);
    REAL(cuCtxGetLimit)(&context->stack_limit, CU_LIMIT_STACK_SIZE);
    context->target =
        (uint32_t)(10 * context_attribute(context, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                   context_attribute(context, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    arrput(contexts, context);
    user = getpid();
    return context;
}

static Status end_contexts(CUcontext handle, CUdevice ordinal)
{
    queue_drain();
    unread_check_all();
    interposer_assume_synced();
    for (ptrdiff_t i = arrlen(contexts) - 1; i >= 0; i--)
        if (handle ? contexts[i]->handle == handle : contexts[i]->ordinal == ordinal)
            forget(i);
    return forward();
}

// The driver cannot be asked later, since its limit grows with each kernel that needs more.
CUresult observe_cuCtxSetLimit(CUlimit limit, size_t value)
{
    Status status = forward();
    if (!status && limit == CU_LIMIT_STACK_SIZE && context_current())
        context_current()->stack_limit = value;
    return status;
}

CUresult observe_cuCtxDestroy_v2(CUcontext handle)
{
    return end_contexts(handle, CU_DEVICE_INVALID);
}

CUresult observe_cuDevicePrimaryCtxReset_v2(CUdevice ordinal)
{
    return end_contexts(NULL, ordinal);
}

// --- The process

static void at_end(UNUSED int status, UNUSED void *unused)
{
    if (user != getpid())
        return;
    call_lock();
    ending_catch_up();
    queue_drain();
    unread_check_all();
    memory_report_leaks();
    call_unlock();
}

__attribute__((constructor)) static void at_start(void)
{
    on_exit(at_end, NULL);
}
