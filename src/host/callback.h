// Host functions and callbacks in a stream. As in CUDA they run on a thread of their own, because
// one may wait for something that the issuing thread does next.
#pragma once

#include "host/queue.h"

typedef struct {
    CUhostFn function;         // one of the two
    CUstreamCallback callback; // is also called after a fault
    CUstream handle;           // for `callback`
    void *data;
} Callback;

void callback_submit(Stream *stream, Callback callback);

// The host may take the start of a callback for a wait: it can signal other threads.
void callback_begin(Work *work);

// Whether this thread is inside one. It may then make no CUDA call.
bool callback_is_running(void);
// False if a host function is still running after about that long.
bool callback_wait_for_all(unsigned milliseconds);
