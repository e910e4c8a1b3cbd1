// If its stream can be drained, a host function runs as on the CPU. The driver's thread is avoided:
// it would wait for our lock, whose holder may be in a call that waits for that thread.
#include "runtime/streams/callback.h"

#include "cuda/interpose/interposer.h"

typedef struct {
    Work work;
    Callback callback;
    bool is_due, has_returned;
} HostWork;

static pthread_cond_t became_due = PTHREAD_COND_INITIALIZER;
static _Thread_local bool is_in_callback;

bool interposer_is_in_callback(void)
{
    return is_in_callback;
}

static bool run(Work *work)
{
    HostWork *host_work = (HostWork *)work;
    if (!host_work->is_due)
        pthread_cond_broadcast(&became_due);
    host_work->is_due = true;
    return host_work->has_returned;
}

static void serve_callback(UNUSED CUstream stream, CUresult fault, void *data)
{
    HostWork *host_work = data;
    is_in_callback = true;
    call_lock();
    while (!host_work->is_due)
        call_sleep(&became_due, 0);
    callback_run(&host_work->work, host_work->callback, fault);
    host_work->has_returned = true;
    queue_retry();
    call_unlock();
    is_in_callback = false;
}

// Always uses cuStreamAddCallback: unlike a host function, a callback still runs after a fault.
static Status submit_to_driver(Stream *stream, Callback callback)
{
    static const WorkType type = {.run = run};
    HostWork *host_work = NEW_WITH(HostWork, .work.call = call_site(), .callback = callback);
    Status status = UNLOCKED(REAL(cuStreamAddCallback)(interposer_real_stream(callback.handle),
                                                       serve_callback, host_work, 0));
    if (status)
        free(host_work);
    else
        queue_submit(stream, &host_work->work, &type);
    return status;
}

void interposer_finish_host_functions(CUstream handle)
{
    Stream *stream = queue_is_idle() ? NULL : interposer_stream(handle);
    if (!stream || queue_finish_host_functions(stream, HOST_FUNCTION_PATIENCE))
        return;
    interposer_expect_blocking();
    submit_to_driver(stream, (Callback){.handle = handle}); // holds the stream until they return
}

static Status submit(Callback callback)
{
    Stream *stream =
        interposer_is_capturing(callback.handle) ? NULL : interposer_stream(callback.handle);
    if (!stream || (!callback.function && !callback.callback))
        return forward();
    interposer_stop_guarding_managed();
    interposer_finish_host_functions(callback.handle);
    if (!interposer_wait_for_stream(callback.handle))
        return submit_to_driver(stream, callback);
    callback_submit(stream, callback);
    return CUDA_SUCCESS;
}

CUresult observe_cuStreamAddCallback(CUstream handle, CUstreamCallback callback, void *data,
                                     unsigned flags)
{
    return flags ? forward()
                 : submit((Callback){.callback = callback, .handle = handle, .data = data});
}

CUresult observe_cuLaunchHostFunc(CUstream handle, CUhostFn function, void *data)
{
    return submit((Callback){.function = function, .handle = handle, .data = data});
}
