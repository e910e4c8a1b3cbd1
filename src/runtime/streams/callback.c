// The thread that runs host functions, one at a time.
#include "runtime/streams/callback.h"

#include "runtime/hazards/footprint.h"
#include "runtime/hazards/guard.h"
#include "runtime/process/threads.h"

typedef struct {
    Work work;
    Callback callback;
    bool returned;
} HostWork;

static HostWork **ready; // the first is running
static pthread_cond_t became_ready = PTHREAD_COND_INITIALIZER;
static HASH_MAP(const HostStack *, bool) awaited_calls;
static _Thread_local bool on_callback_thread;

void callback_run(Work *work, Callback callback, Status fault)
{
    work->clock[work->moment.slot] = moment_of_signal(work->moment).time;
    footprint_host_waited(work->clock, &work->call);
    stream_clock_raise(&work->clock, work->moment);
    call_unlock();
    if (callback.callback)
        callback.callback(callback.handle, fault, callback.data);
    else if (!fault && callback.function)
        callback.function(callback.data);
    call_lock();
}

static void *serve(void *unused)
{
    on_callback_thread = true;
    call_lock();
    for (;;) {
        while (arrlen(ready) == 0)
            call_sleep(&became_ready, 0);
        HostWork *host_work = ready[0];
        callback_run(&host_work->work, host_work->callback, device_current()->fault);

        host_work->returned = true;
        arrdel(ready, 0);
        queue_retry();
    }
    return unused;
}

static bool send_to_thread(Work *work)
{
    HostWork *host_work = (HostWork *)work;
    if (!work->started) {
        if (!ready) {
            guard_open_mixed_pages(); // system calls can be trapped for only one thread
            threads_start(serve);
        }
        arrput(ready, host_work);
        pthread_cond_signal(&became_ready);
    }
    return host_work->returned;
}

void callback_submit(Stream *stream, Callback callback)
{
    static const WorkType type = {.run = send_to_thread};
    HostWork *host_work = NEW_WITH(HostWork, .work.call = call_site(), .callback = callback);
    host_work->work.is_held = hmgeti(awaited_calls, host_work->work.call.stack) < 0;
    queue_submit(stream, &host_work->work, &type);
}

void callback_note_awaited(HostCall call)
{
    exempt(EXEMPT_UNSEEN_WAIT, true);
    hmput(awaited_calls, call.stack, true);
}

bool callback_is_running(void)
{
    return on_callback_thread;
}
