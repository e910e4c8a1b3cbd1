// Host functions and callbacks in a stream. As in CUDA they run on a thread of their own, because
// one may wait for something that the issuing thread does next.
#pragma once

#include "runtime/streams/queue.h"

typedef struct {
    CUhostFn function;         // one of the two
    CUstreamCallback callback; // is also called after a fault
    CUstream handle;           // for `callback`
    void *data;
} Callback;

// It is held until something needs it, since once it has run, the host may have waited for it.
void callback_submit(Stream *stream, Callback callback);
// The host seems to wait for those that this call queues, so they are not held from now on.
void callback_note_awaited(HostCall call);

// The host takes the start of a callback for a wait: it can signal other threads.
void callback_begin(Work *work);

// Whether this thread is inside one. It may then make no CUDA call.
bool callback_is_running(void);
