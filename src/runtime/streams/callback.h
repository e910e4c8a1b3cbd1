// Host functions and callbacks in a stream. As in CUDA they run on a thread of their own, because
// one may wait for something that the issuing thread does next.
#pragma once

#include "runtime/streams/queue.h"

typedef struct {
    CUhostFn function;         // either this or `callback` is set
    CUstreamCallback callback; // is also called after a fault
    CUstream handle;           // for `callback`
    void *data;
} Callback;

// The function is held until something needs it: once it has run, the host may have waited for it.
void callback_submit(Stream *stream, Callback callback);
// The host seems to wait for the functions that this call queues, so they are no longer held.
void callback_note_awaited(HostCall call);

// Calls the function without the lock. Its start counts as a host wait: it can signal threads.
void callback_run(Work *work, Callback callback, Status fault);

// Whether this thread is inside a host function or callback, where CUDA calls are forbidden.
bool callback_is_running(void);
