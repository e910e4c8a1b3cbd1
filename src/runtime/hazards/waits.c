#include "runtime/hazards/waits.h"

#include "finding/channel.h"

// How a call in the program has been used so far.
typedef struct {
    const Stream *stream;
    uint64_t stream_number; // a destroyed stream's record may be used again
    pthread_t thread;
    bool has_other_streams, has_other_threads;
    const Site *kernel_wait;
} CallUse;

static HASH_MAP(const HostStack *, CallUse) uses;
static HASH_MAP(uint64_t, bool) results_sent;

void waits_note_call(const Footprint *footprint)
{
    const Work *work = footprint->work;
    const Site *wait = footprint->launch ? footprint->launch->traits->first_wait : NULL;
    if (!wait && !stream_are_several())
        return;
    CallUse now = {work->stream, work->stream->number, pthread_self(), .kernel_wait = wait};
    ptrdiff_t known = hmgeti(uses, work->call.stack);
    if (known >= 0) {
        const CallUse *before = &uses[known].value;
        now.has_other_streams = before->has_other_streams || before->stream != now.stream ||
                                before->stream_number != now.stream_number;
        now.has_other_threads =
            before->has_other_threads || !pthread_equal(before->thread, now.thread);
    }
    hmput(uses, work->call.stack, now);
}

const Site *waits_site_in_kernel(HostCall call)
{
    return hmget(uses, call.stack).kernel_wait;
}

// A wait in one thread says nothing of when another issues its work.
static bool has_run_in_turn(const CallUse *first, const CallUse *second, const Work *later)
{
    return !later->started && later->number == queue_issued() && queue_is_idle() &&
           !first->has_other_threads && !second->has_other_threads &&
           (!first->stream || pthread_equal(first->thread, second->thread));
}

void waits_try(uint64_t key, Access earlier, Access later, const Work *work)
{
    const Settings *settings = &channel_tally()->settings;
    if (settings->engine != ENGINE_CPU || settings->is_shuffled)
        return;
    HostCall call = earlier.span.call;
    CallUse first = hmget(uses, call.stack), second = hmget(uses, later.span.call.stack);
    // A call that races with itself is more likely to need an array for each stream.
    bool works = call.stack != later.span.call.stack && has_run_in_turn(&first, &second, work);
    ChangeKind kind =
        first.has_other_streams || second.has_other_streams ? CHANGE_HOST_WAIT : CHANGE_STREAM_WAIT;
    uint64_t result = hash_mix(hash_mix(key, (uintptr_t)call.stack), works ? kind : 0);
    if (hmgeti(results_sent, result) >= 0)
        return;
    hmput(results_sent, result, true);

    Finding *finding = finding_new(CAUSE_UNORDERED_STREAMS);
    finding->repair = (Repair){works ? TRIAL_WORKED : TRIAL_FAILED, 1, .changes = {{kind}}};
    stream_describe(earlier.stream, finding_add_host(finding, ROLE_CHANGE, call.stack, call.name));
    stream_describe(later.stream, finding_add_host(finding, ROLE_WAIT, later.span.call.stack,
                                                   later.span.call.name));
    channel_send(key, finding);
}
