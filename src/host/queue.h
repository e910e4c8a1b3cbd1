// Runs the work of streams, and waits for it.
//
// Work runs when it is issued, on the thread that issues it. Only a host function, or a launch that
// spins on memory which others may yet write, stays unfinished. Whatever CUDA orders after it then
// queues up, and a thread in the background keeps trying.
#pragma once

#include "host/call.h"
#include "host/stream.h"

typedef struct Work Work;

typedef struct {
    // False if it cannot finish yet. It is then run again, until it does.
    bool (*run)(Work *work);
    // Of work that others must unblock: ends it, because the host waits and nobody will.
    void (*give_up)(Work *work);
} WorkType;

// The first member of a larger record, which the queue frees when the work has finished.
struct Work {
    const WorkType *type;
    HostCall call;
    Stream *stream;
    Moment moment;
    StreamClock clock; // what it comes after
    bool started;
    Work *next;
};

// True if it has finished already. The caller sets `call` if the work can appear in a finding.
bool queue_submit(Stream *stream, Work *work, const WorkType *type);

// Runs whatever can run. For when work that was unfinished has become able to end.
void queue_retry(void);

// For work that cannot finish yet, but has done something that other work may be waiting for.
void queue_note_progress(void);

bool queue_is_idle(void);
// Whether nothing is unfinished that new work in this stream would come after.
bool queue_is_clear(Stream *stream);

// Each makes the host wait, and returns the device's fault. With WAIT_QUERY, it returns
// CUDA_ERROR_NOT_READY instead of blocking.
typedef enum { WAIT_BLOCK, WAIT_QUERY } WaitMode;
Status queue_wait(const uint64_t *clock, WaitMode mode);
Status queue_wait_for_stream(Stream *stream, WaitMode mode);
Status queue_wait_for_device(void);

// The process is ending: gives up on launches that are still stuck.
void queue_drain(void);
