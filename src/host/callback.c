// The thread that runs host functions, one at a time.
#include "host/callback.h"

#include "host/device.h"
#include "host/footprint.h"
#include "host/threads.h"

// Most return at once. Giving them this long keeps runs alike, with nothing left in a queue.
enum { HEAD_START_MILLISECONDS = 20 };

typedef struct {
    Work work;
    Callback callback;
    bool returned;
} HostWork;

static HostWork **ready; // the first is running
static pthread_cond_t became_ready = PTHREAD_COND_INITIALIZER;
static pthread_cond_t returned = PTHREAD_COND_INITIALIZER;
static _Thread_local bool on_callback_thread;

void callback_begin(Work *work)
{
    work->clock[work->moment.slot] = work->moment.time - 1;
    footprint_host_waited(work->clock, &work->call);
    stream_clock_raise(&work->clock, work->moment);
}

static void *serve(void *unused)
{
    on_callback_thread = true;
    call_lock();
    for (;;) {
        while (arrlen(ready) == 0)
            call_sleep(&became_ready, 0);
        HostWork *host_work = ready[0];
        Callback callback = host_work->callback;
        Status fault = device_fault();
        callback_begin(&host_work->work);

        call_unlock();
        if (callback.callback)
            callback.callback(callback.handle, fault, callback.data);
        else if (!fault)
            callback.function(callback.data);
        call_lock();

        host_work->returned = true;
        arrdel(ready, 0);
        queue_retry();
        pthread_cond_broadcast(&returned);
    }
    return unused;
}

static bool hand_over(Work *work)
{
    HostWork *host_work = (HostWork *)work;
    if (!work->started) {
        if (!ready)
            threads_start(serve);
        arrput(ready, host_work);
        pthread_cond_signal(&became_ready);
    }
    return host_work->returned;
}

void callback_submit(Stream *stream, Callback callback)
{
    static const WorkType type = {.run = hand_over};
    HostWork *host_work = NEW(HostWork);
    *host_work = (HostWork){.work.call = call_site(), .callback = callback};
    queue_submit(stream, &host_work->work, &type);
    if (arrlen(ready) == 1 && ready[0] == host_work)
        call_sleep(&returned, HEAD_START_MILLISECONDS);
}

bool callback_wait_for_all(unsigned milliseconds)
{
    for (; arrlen(ready) > 0 && milliseconds > 0; milliseconds--)
        call_sleep(&returned, 1);
    return arrlen(ready) == 0;
}

bool callback_is_running(void)
{
    return on_callback_thread;
}
