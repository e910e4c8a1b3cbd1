// Runs the work of streams, and waits for it.
//
// Work runs when it is issued, on the thread that issues it. Only a host function, or a launch that
// spins on memory which others may yet write, stays unfinished. Whatever CUDA orders after it then
// queues up, and a thread in the background keeps trying.
//
// Work can also be held, so that it does not start until something needs it. Host functions are
// held, since the host could otherwise wait for them unseen. Under --schedule any work may be held.
#pragma once

#include "runtime/call.h"
#include "runtime/streams/stream.h"

typedef struct Work Work;

typedef struct {
    // False if it cannot finish yet. It is then run again, until it does.
    bool (*run)(Work *work);
    // Ends blocked work as deadlocked, because the host waits for it and nobody will unblock it.
    void (*give_up)(Work *work);
    // What blocked work has touched so far, as an stb_ds array to free, with no masks. It may be
    // NULL.
    Touch *(*touches_so_far)(Work *work);
    bool touches_memory; // it is a launch, a copy or a fill
} WorkType;

// The first member of a larger record, which the queue frees when the work has finished.
struct Work {
    const WorkType *type;
    HostCall call;
    Stream *stream;
    Moment moment;
    StreamClock clock; // what the work is ordered after
    uint64_t number;   // from 1, in the order of issue
    uint64_t
        previous; // the number of its stream's work before it, unless the host has waited; or 0
    bool signals; // it may set a flag, and so has a time of its own for that
    bool is_held, started;
    bool is_overdue;       // it is blocked, and this is its last run before it is given up
    bool runs_beside_host; // it runs outside the CUDA call that issued it
    Work *next;
};

// True if it has finished already. The caller sets `call` if the work can appear in a finding.
bool queue_submit(Stream *stream, Work *work, const WorkType *type);

// Runs whatever can run. For when work that was unfinished has become able to end.
void queue_retry(void);
// Gives a launch that polls the time to see what the host has stored so far.
void queue_pause_for_retry(void);

// For work that cannot finish yet, but has done something that other work may be waiting for.
void queue_note_progress(void);

bool queue_is_idle(void);
// Whether any launch, copy or fill is unfinished.
bool queue_has_device_work(void);
// Whether any launch has started, and is waiting.
bool queue_has_stalled_work(void);
uint64_t queue_issued(void);
uint32_t queue_own_threads(void);
// The latest time of a stream that all delayed work comes after.
uint64_t queue_time_before_delayed(uint32_t slot);

// Starts the held work that new work in the stream would be ordered after; with NULL, all of it.
// False if one of those host functions has not returned after about `milliseconds`.
bool queue_finish_host_functions(Stream *stream, unsigned milliseconds);
// Starts up to `count` of the pieces of work that --schedule has held back.
void queue_run_delayed(uint64_t count);
// Has the background thread run all delayed work, and waits for up to about `milliseconds`.
void queue_end_delays(unsigned milliseconds);
// Whether nothing is unfinished that new work in this stream would come after.
bool queue_is_clear(Stream *stream);

typedef enum {
    WAIT_BLOCK,
    WAIT_DONE, // a real driver says that the work has ended
    // These two return CUDA_ERROR_NOT_READY for work that has only just been issued, as on a GPU.
    // The call synchronizes when repeated, or for WAIT_QUERY when the work has had time to end.
    WAIT_QUERY,
    WAIT_TIMING,
} WaitMode;

// Each makes the host wait, and returns the device's fault.
Status queue_wait(const uint64_t *clock, WaitMode mode);
Status queue_wait_for_stream(Stream *stream, WaitMode mode);
Status queue_wait_for_device(void);
Status queue_wait_for_devices(DeviceSet devices);

// The process is ending: gives up on launches that are still stuck.
void queue_drain(void);
