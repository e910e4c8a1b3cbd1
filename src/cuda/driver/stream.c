// The calls on streams and events.
#include "cuda/api.h"

#include "cuda/graph/capture.h"
#include "cuda/handle.h"
#include "runtime/peer.h"
#include "runtime/streams/callback.h"
#include "runtime/streams/event.h"

// --- Streams

CUresult api_cuStreamCreateWithPriority(CUstream *result, unsigned flags, int priority)
{
    if (!result || flags > CU_STREAM_NON_BLOCKING)
        return CUDA_ERROR_INVALID_VALUE;
    Stream *stream = stream_create(flags ? STREAM_NON_BLOCKING : STREAM_BLOCKING,
                                   MAX(MIN(priority, 0), model_chosen()->highest_priority));
    return ANSWER(result, handle_add(HANDLE_STREAM, stream, call_current.context));
}

CUresult api_cuStreamCreate(CUstream *result, unsigned flags)
{
    return api_cuStreamCreateWithPriority(result, flags, 0);
}

CUresult api_cuStreamDestroy_v2(CUstream handle)
{
    return handle_release(HANDLE_STREAM, handle);
}

CUresult api_cuStreamGetFlags(CUstream handle, unsigned *flags)
{
    const Stream *stream = handle_stream(handle);
    return stream ? ANSWER(flags, stream->kind == STREAM_NON_BLOCKING) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult api_cuStreamGetPriority(CUstream handle, int *priority)
{
    const Stream *stream = handle_stream(handle);
    return stream ? ANSWER(priority, stream->priority) : CUDA_ERROR_INVALID_HANDLE;
}

// Created streams and per-thread streams are numbered separately, so their ids are interleaved.
CUresult api_cuStreamGetId(CUstream handle, unsigned long long *id)
{
    const Stream *stream = handle_stream(handle);
    return stream ? ANSWER(id, 2 * stream->number + (stream->kind != STREAM_PER_THREAD))
                  : CUDA_ERROR_INVALID_HANDLE;
}

CUresult api_cuStreamGetDevice(CUstream handle, CUdevice *device)
{
    const Stream *stream = handle_stream(handle);
    return stream ? ANSWER(device, stream->device->ordinal) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult api_cuStreamGetCtx(CUstream handle, CUcontext *context)
{
    if (!handle_stream(handle))
        return CUDA_ERROR_INVALID_HANDLE;
    return ANSWER(context, (CUcontext)(handle_context(handle) ?: call_current.context));
}

CUresult api_cuStreamGetCtx_v2(CUstream handle, CUcontext *context, CUgreenCtx *green_context)
{
    (void)ANSWER(green_context, NULL);
    return api_cuStreamGetCtx(handle, context);
}

static Status wait_for_stream(CUstream handle, WaitMode mode)
{
    Stream *stream = handle_stream(handle);
    if (!stream)
        return CUDA_ERROR_INVALID_HANDLE;
    return capture_forbid_in(stream, "it waits for a stream that is being captured")
               ?: queue_wait_for_stream(stream, mode);
}

CUresult api_cuStreamSynchronize(CUstream handle)
{
    return wait_for_stream(handle, WAIT_BLOCK);
}

CUresult api_cuStreamQuery(CUstream handle)
{
    return wait_for_stream(handle, WAIT_QUERY);
}

static Status submit_callback(Callback callback)
{
    Stream *stream = handle_stream(callback.handle);
    if (!stream)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!callback.function && !callback.callback)
        return CUDA_ERROR_INVALID_VALUE;
    if (callback.function && capture_involves(stream))
        return capture_add(stream,
                           (Operation){.type = CU_GRAPH_NODE_TYPE_HOST, .callback = callback});
    Status status = capture_forbid_in(stream, "it cannot be captured; use cudaLaunchHostFunc");
    if (!status)
        callback_submit(stream, callback);
    return status;
}

CUresult api_cuStreamAddCallback(CUstream handle, CUstreamCallback callback, void *data,
                                 unsigned flags)
{
    return flags
               ? CUDA_ERROR_INVALID_VALUE
               : submit_callback((Callback){.callback = callback, .handle = handle, .data = data});
}

CUresult api_cuLaunchHostFunc(CUstream handle, CUhostFn function, void *data)
{
    return submit_callback((Callback){.function = function, .handle = handle, .data = data});
}

// --- Events

CUresult api_cuEventCreate(CUevent *result, unsigned flags)
{
    unsigned known = CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS;
    bool timed = !(flags & CU_EVENT_DISABLE_TIMING);
    if (!result || flags & ~known || (flags & CU_EVENT_INTERPROCESS && timed))
        return CUDA_ERROR_INVALID_VALUE;
    return ANSWER(result, handle_add(HANDLE_EVENT, event_create(timed), call_current.context));
}

CUresult api_cuEventDestroy_v2(CUevent handle)
{
    return handle_release(HANDLE_EVENT, handle);
}

// The flags of the next two calls matter only during a capture.
CUresult api_cuEventRecordWithFlags(CUevent handle, CUstream stream_handle, unsigned flags)
{
    Event *event = handle_get(HANDLE_EVENT, handle);
    Stream *stream = handle_stream(stream_handle);
    if (!event || !stream)
        return CUDA_ERROR_INVALID_HANDLE;
    if (flags > CU_EVENT_RECORD_EXTERNAL)
        return CUDA_ERROR_INVALID_VALUE;
    if (event->device != stream->device)
        return peer_refuse(CAUSE_OTHER_DEVICES_EVENT, event->device, stream->device);
    if (capture_involves(stream))
        return capture_record(stream, event, flags);
    if (flags)
        return CUDA_ERROR_ILLEGAL_STATE;
    event_record(event, stream);
    return CUDA_SUCCESS;
}

CUresult api_cuStreamWaitEvent(CUstream stream_handle, CUevent handle, unsigned flags)
{
    Event *event = handle_get(HANDLE_EVENT, handle);
    Stream *stream = handle_stream(stream_handle);
    if (flags > CU_EVENT_WAIT_EXTERNAL)
        return CUDA_ERROR_INVALID_VALUE;
    if (!stream || !event)
        return CUDA_ERROR_INVALID_HANDLE;
    if (capture_involves(stream) || event->mark.capture)
        return capture_wait(stream, event, flags);
    event_order_before(event, stream);
    return CUDA_SUCCESS;
}

CUresult api_cuEventRecord(CUevent handle, CUstream stream)
{
    return api_cuEventRecordWithFlags(handle, stream, 0);
}

CUresult api_cuCtxRecordEvent(UNUSED CUcontext context, CUevent handle)
{
    Event *event = handle_get(HANDLE_EVENT, handle);
    if (!event)
        return CUDA_ERROR_INVALID_HANDLE;
    event_record_device(event);
    return CUDA_SUCCESS;
}

static Status wait_for_event(CUevent handle, WaitMode mode)
{
    const Event *event = handle_get(HANDLE_EVENT, handle);
    return event ? capture_forbid_event(event) ?: event_wait(event, event, mode)
                 : CUDA_ERROR_INVALID_HANDLE;
}

CUresult api_cuEventSynchronize(CUevent handle)
{
    return wait_for_event(handle, WAIT_BLOCK);
}

CUresult api_cuEventQuery(CUevent handle)
{
    return wait_for_event(handle, WAIT_QUERY);
}

CUresult api_cuEventElapsedTime_v2(float *milliseconds, CUevent start_handle, CUevent end_handle)
{
    const Event *start = handle_get(HANDLE_EVENT, start_handle);
    const Event *end = handle_get(HANDLE_EVENT, end_handle);
    if (!milliseconds)
        return CUDA_ERROR_INVALID_VALUE;
    if (!start || !end)
        return CUDA_ERROR_INVALID_HANDLE;
    if (start->device != end->device)
        return peer_refuse(CAUSE_TIME_ACROSS_DEVICES, end->device, start->device);
    return capture_forbid_event(start) ?: capture_forbid_event(end) ?: event_elapsed(start, end, milliseconds);
}
