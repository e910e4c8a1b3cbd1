// Streams, events and waits. Each is noted once the driver has carried it out.
#include "cuda/interpose/interposer.h"
#include "runtime/streams/event.h"
#include "runtime/tensors/operator.h"

static HASH_MAP(CUstream, Stream *) streams;

static HASH_MAP(CUevent, Event *) events;

static uint32_t captures;

_Thread_local Stream *interposer_branch;

// --- Streams

CUstream interposer_real_stream(CUstream handle)
{
    return handle ?: call_current.per_thread_stream ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

Stream *interposer_stream(CUstream handle)
{
    unsigned flags = 0;
    handle = interposer_real_stream(handle);
    if (interposer_branch)
        return interposer_branch;
    if (handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD)
        return handle == CU_STREAM_LEGACY ? stream_legacy() : stream_per_thread();
    if (!hmget(streams, handle) && !REAL(cuStreamGetFlags)(handle, &flags))
        hmput(streams, handle,
              stream_create(flags & CU_STREAM_NON_BLOCKING ? STREAM_NON_BLOCKING : STREAM_BLOCKING,
                            0));
    return hmget(streams, handle);
}

CUresult observe_cuStreamCreate(CUstream *handle, UNUSED unsigned flags)
{
    Status status = forward();
    if (!status) {
        (void)hmdel(streams, *handle); // left over from a destroyed context
        if (!operator_is_running())    // cuDNN makes streams that it seldom uses
            interposer_stream(*handle);
    }
    return status;
}

CUresult observe_cuStreamDestroy_v2(CUstream handle)
{
    if (hmget(streams, handle))
        stream_destroy(hmget(streams, handle));
    (void)hmdel(streams, handle);
    return forward();
}

// The driver says that the work is done. For a query, that is only because we wait for each launch.
static WaitMode wait_mode(void)
{
    return ends_with(call_current.name, "Query") ? WAIT_QUERY : WAIT_DONE;
}

static Status answer(WaitMode mode, Status status)
{
    return mode != WAIT_DONE && status == CUDA_ERROR_NOT_READY ? status : CUDA_SUCCESS;
}

CUresult observe_cuStreamSynchronize(CUstream handle)
{
    if (!interposer_is_capturing(handle))
        interposer_finish_host_functions(handle);
    Status status = forward();
    if (status || !interposer_stream(handle))
        return status;
    return answer(wait_mode(), queue_wait_for_stream(interposer_stream(handle), wait_mode()));
}

CUresult observe_cuCtxSynchronize(void)
{
    Status status = forward();
    if (!status)
        queue_wait_for_device();
    return status;
}

// --- Captures

CUresult observe_cuStreamBeginCapture(UNUSED CUstream handle)
{
    Status status = forward();
    captures += !status;
    return status;
}

CUresult observe_cuStreamEndCapture(CUstream handle, UNUSED CUgraph *graph)
{
    bool was_capturing = interposer_is_capturing(handle);
    Status status = forward();
    captures -= was_capturing && !interposer_is_capturing(handle);
    return status;
}

bool interposer_has_captures(void)
{
    return captures;
}

CUstreamCaptureMode interposer_swap_capture_mode(CUstreamCaptureMode mode)
{
    REAL(cuThreadExchangeStreamCaptureMode)(&mode);
    return mode;
}

bool interposer_is_capturing(CUstream handle)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return captures &&
           (REAL(cuStreamIsCapturing)(interposer_real_stream(handle), &status) || status);
}

// --- Events

CUresult observe_cuEventRecord(CUevent handle, CUstream stream)
{
    if (!interposer_is_capturing(stream))
        interposer_finish_host_functions(stream);
    Status status = forward();
    if (status || interposer_is_capturing(stream) || !interposer_stream(stream))
        return status;
    if (!hmget(events, handle))
        hmput(events, handle, event_create(false));
    event_record(hmget(events, handle), interposer_stream(stream));
    return status;
}

CUresult observe_cuStreamWaitEvent(CUstream stream, CUevent handle, UNUSED unsigned flags)
{
    Status status = forward();
    if (!status && !interposer_is_capturing(stream) && hmget(events, handle) &&
        interposer_stream(stream))
        event_order_before(hmget(events, handle), interposer_stream(stream));
    return status;
}

static Status wait_for_events(CUevent first, CUevent second, WaitMode mode)
{
    Status status = forward();
    if (status || !hmget(events, first) || !hmget(events, second))
        return status;
    const Event *event = hmget(events, first);
    return answer(mode, event_wait(event, hmget(events, second), mode));
}

CUresult observe_cuEventSynchronize(CUevent handle)
{
    return wait_for_events(handle, handle, wait_mode());
}

CUresult observe_cuEventElapsedTime_v2(UNUSED float *milliseconds, CUevent start, CUevent end)
{
    return wait_for_events(start, end, WAIT_TIMING);
}

CUresult observe_cuEventDestroy_v2(CUevent handle)
{
    if (hmget(events, handle))
        event_destroy(hmget(events, handle));
    (void)hmdel(events, handle);
    return forward();
}
