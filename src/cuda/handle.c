// One map from every live handle to its kind and its context.
#include "cuda/handle.h"

#include "cuda/runtime/registry.h"
#include "runtime/streams/event.h"

typedef struct {
    void *key;
    HandleKind kind;
    const void *context;
} Handle;

static Handle *handles;

void *handle_add(HandleKind kind, void *object, const void *context)
{
    Handle handle = {object, kind, context};
    hmputs(handles, handle);
    return object;
}

static const Handle *find(const void *handle)
{
    void *key = (void *)handle;
    return hmgetp_null(handles, key);
}

void *handle_get(HandleKind kind, const void *handle)
{
    const Handle *found = find(handle);
    return found && found->kind == kind ? found->key : NULL;
}

const void *handle_context(const void *handle)
{
    const Handle *found = find(handle);
    return found ? found->context : NULL;
}

// Objects of the other kinds outlive their handles, since findings and allocations point to them.
void handle_destroy(void *handle)
{
    HandleKind kind = find(handle)->kind;
    (void)hmdel(handles, handle);
    if (kind == HANDLE_STREAM)
        stream_destroy(handle);
    else if (kind == HANDLE_EVENT)
        event_destroy(handle);
}

Status handle_release(HandleKind kind, void *handle)
{
    if (!handle_get(kind, handle))
        return CUDA_ERROR_INVALID_HANDLE;
    handle_destroy(handle);
    return CUDA_SUCCESS;
}

void handle_destroy_context(const void *context)
{
    for (ptrdiff_t i = hmlen(handles) - 1; i >= 0; i--)
        if (handles[i].context == context)
            handle_destroy(handles[i].key);
}

Stream *handle_stream(CUstream handle)
{
    if (handle == CU_STREAM_PER_THREAD || (!handle && call_current.per_thread_stream))
        return stream_per_thread();
    if (handle == CU_STREAM_LEGACY || !handle)
        return stream_legacy();
    return handle_get(HANDLE_STREAM, handle);
}

Function *handle_function(const void *handle)
{
    Function *function = call_current.api == API_RUNTIME ? registry_function(handle) : NULL;
    function = function ?: handle_get(HANDLE_FUNCTION, handle);
    return function ? module_function_on_current_device(function) : NULL;
}
