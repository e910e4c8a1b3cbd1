// Races between pieces of work in different streams, and between work and host code.
#include "report/edit/host_wait.h"
#include "report/edit/poller.h"
#include "report/explain/explain.h"
#include "report/infer/trial.h"

static void label_work(Draft *draft, const Spot *spot, const char *ending)
{
    draft_label(draft, spot, "%s by %s in %s%s", draft_done(spot), draft_who(draft, spot),
                draft_stream(spot), ending);
}

// The earlier work, and the launches of both sides.
static void label_earlier_work(Draft *draft)
{
    label_work(draft, draft->subject, "");
    FOR_EACH (spot, draft->incident->spots)
        if (spot->role == ROLE_LAUNCH)
            draft_label(draft, spot, "%s is launched here", spot->operation ?: "the kernel");
}

// The call that gives a library's handle its stream; NULL for other work.
static const char *stream_setter(const char *call)
{
    static const char *const prefixes[] = {"cublas", "curand", "cufft", "cusolverDn"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(call, prefixes[i]) && !starts_with(call, "cublasLt"))
            return phrase("%sSetStream", prefixes[i]);
    return NULL;
}

void explain_started_early(Draft *draft)
{
    const Spot *earlier = draft->subject, *later = draft->partner;
    const char *first = draft_who(draft, earlier), *second = draft_who(draft, later);
    draft_message(draft, "%s %s %s before it has waited for %s, which %s it", second,
                  draft_does(later), draft->array.name, first, draft_does(earlier));
    label_work(draft, later, ", before any wait for the launch ahead");
    label_earlier_work(draft);
    draft_why(draft,
              "programmatic stream serialization lets %s start before %s has ended, and before its "
              "writes are visible. Here both touch %s.",
              second, first, draft->element);
    draft_fix(draft,
              "call cudaGridDependencySynchronize() (griddepcontrol.wait) before the access %s.",
              draft_where(draft, later));
}

// The fix so far has the wait in words, for the order in which the race was first seen.
static void offer_waits(Draft *draft)
{
    const Trials *trials = draft->incident->trials;
    if (trials->result != TRIAL_WORKED)
        return;
    HostWait wait = edit_stream_waits(&draft->finding.edits, draft->incident);
    bool is_both_ways = false;
    FOR_EACH (tried, trials->changes)
        is_both_ways |= !spot_has_same_calls(&tried->spot, &trials->changes->spot) &&
                        spot_has_same_calls(&tried->spot, &trials->changes->waiter);
    if (is_both_ways)
        draft_fix(draft, "%s The two also race the other way round, which needs a second wait.",
                  draft->finding.fix);
    if (wait.call)
        draft_fix(draft, "%s The statement %s can also wait on the host, with %s before it.",
                  draft->finding.fix, point_from(wait.before, draft->subject->at), wait.call);
    draft->finding.trial = "each time, the earlier work had ended before the later was issued, so "
                           "the program has run as it would with the wait.";
    draft->finding.was_tried = true;
}

void explain_unordered_streams(Draft *draft)
{
    const Spot *earlier = draft->subject, *later = draft->partner;
    const char *first = draft_who(draft, earlier), *second = draft_who(draft, later);
    draft_message(draft, "%s %s %s while %s, in another stream, %s it", second, draft_does(later),
                  draft->array.name, first, draft_does(earlier));
    label_work(draft, later, ", with nothing to order the two");
    label_earlier_work(draft);
    draft_why(draft,
              "work in different streams may overlap or swap places, whichever was issued "
              "first. Here both touch %s.",
              draft->element);
    if (earlier->place->stream_kind == STREAM_BRANCH ||
        later->place->stream_kind == STREAM_BRANCH) {
        draft_fix(draft, "if both are nodes of one graph, add an edge between them: in a capture, "
                         "record an event after one and have the other's stream wait for it. Else "
                         "order the graph's launch with the other work.");
        return;
    }
    if (earlier->place->device != later->place->device && draft->facts->range.kernel_waits) {
        draft_note(draft, "__syncthreads() covers one block, and grid.sync() one device's grid");
        draft_fix(
            draft,
            "if the kernels synchronize through flags, put such a step between these two accesses "
            "too: the first is followed by __threadfence_system() and a flag, and the second waits "
            "for that flag. If neither waits for the other, order the launches with an event.");
        return;
    }
    if (earlier->place->device != later->place->device) {
        draft_note(draft,
                   "each device has its own default stream, and %s waits for one device only",
                   draft_term(draft, TERM_DEVICE_SYNCHRONIZE));
        draft_fix(
            draft, "create an event on device %d. Call %s in %s after %s, and %s in %s before %s.",
            earlier->place->device, draft_term(draft, TERM_EVENT_RECORD), draft_stream(earlier),
            first, draft_term(draft, TERM_STREAM_WAIT_EVENT), draft_stream(later), second);
        return;
    }
    const char *setter = stream_setter(second) ?: stream_setter(first);
    draft_fix(draft, "put both in one stream%s. Or call %s in %s after %s, and %s in %s before %s.",
              setter && draft->dialect < DIALECT_SCRIPT ? phrase(", with %s", setter) : "",
              draft_term(draft, TERM_EVENT_RECORD), draft_stream(earlier), first,
              draft_term(draft, TERM_STREAM_WAIT_EVENT), draft_stream(later), second);
    if (draft->facts->range.kernel_waits)
        draft_note(
            draft,
            "a kernel waits for a flag, which does not order these accesses. A flag needs "
            "device scope, a barrier and a fence before it is set, and both after it is seen");
    offer_waits(draft);
}

// --- Between devices

static void label_both(Draft *draft)
{
    label_work(draft, draft->partner, "");
    label_earlier_work(draft);
}

static const char *advise_system_atomics(const Draft *draft)
{
    return dialect_has_python_kernels(draft->dialect)
               ? "give each device its own array, and combine the arrays afterwards."
               : "use the atomics that end in _system on both devices, such as atomicAdd_system, "
                 "or cuda::atomic with thread_scope_system.";
}

void explain_atomics_across_devices(Draft *draft)
{
    draft_message(draft, "devices %d and %d update %s with atomics that cover only one device",
                  draft->subject->place->device, draft->partner->place->device, draft->element);
    label_both(draft);
    draft_why(draft, "an atomic without system scope is atomic only among the threads of its own "
                     "device, so an update by the other device can be lost.");
    draft_fix(draft, "%s", advise_system_atomics(draft));
}

void explain_flag_across_devices(Draft *draft)
{
    draft_message(
        draft, "devices %d and %d share the flag %s through an atomic that covers only one device",
        draft->subject->place->device, draft->partner->place->device, draft->element);
    label_both(draft);
    draft_why(draft, "CUDA does not promise that an atomic without system scope is seen by another "
                     "device, or sees that device's.");
    draft_fix(draft, "%s", advise_system_atomics(draft));
}

void explain_fence_across_devices(Draft *draft)
{
    const Spot *write = draft->subject->role == ROLE_WRITE ? draft->subject : draft->partner;
    draft_message(draft,
                  "device %d hands %s to another device with a fence that covers only its own",
                  write->place->device, draft->array.name);
    label_both(draft);
    draft_why(draft,
              "a fence without system scope orders writes only for the threads of its own device. "
              "The other device can see the flag before it sees %s.",
              draft->element);
    draft_fix(draft, "use %s before the flag is set, and after it is seen.",
              dialect_has_python_kernels(draft->dialect) ? "cuda.threadfence_system()"
                                                         : "__threadfence_system()");
}

// --- Uploads and the host

void explain_upload_under_way(Draft *draft)
{
    const Spot *copy = draft->subject, *later = draft->partner;
    draft_message(draft, "%s %s %s while %s may still be filling it", draft_who(draft, later),
                  draft_does(later), draft->array.name, draft_who(draft, copy));
    label_work(draft, later, ", which does not wait for the copy");
    label_earlier_work(draft);
    draft_why(draft,
              "a copy from pageable memory returns once the bytes are staged, and they reach the "
              "device later. Only work that is ordered after %s waits for that.",
              draft_stream(copy));
    edit_upload_wait(&draft->finding.edits, draft->incident);
    draft_fix(draft, "%s.",
              dialect_fill(draft->dialect, TERM_AWAIT_UPLOAD,
                           draft_term(draft, TERM_DEVICE_SYNCHRONIZE), draft_stream(later)));
}

static void advise_on_flag(Draft *draft)
{
    const Spot *work = draft->subject, *poll = incident_spot(draft->incident, ROLE_POLL);
    const char *barrier = draft_term(draft, TERM_BLOCK_BARRIER);
    const Statement *guard =
        poll && draft->partner->role != ROLE_READ
            ? edit_barrier_after_poll(&draft->finding.edits, poll, work, barrier)
            : NULL;
    if (guard) {
        draft_label(draft, poll, "only some threads wait for the flag here");
        draft_why(draft, "a flag orders only the threads that wait for it. The others go on at "
                         "once, while the host may not even have begun.");
        draft_fix(draft, "put %s after the `if` that begins on line %u.", barrier,
                  guard->first_line);
        return;
    }
    draft_fix(draft,
              "if the kernel waits for a flag that the host sets, see that the flag orders this "
              "access too, with a fence after the wait and a barrier for the threads that do not "
              "poll: a wait on the host would never end. Otherwise wait for %s before the access "
              "%s, with %s.",
              draft_stream(work), draft_where(draft, draft->partner),
              draft_term(draft, TERM_STREAM_SYNCHRONIZE));
}

void explain_host_too_early(Draft *draft)
{
    const Spot *work = draft->subject, *host = draft->partner;
    const char *worker = draft_who(draft, work);
    Array array = array_at(draft->incident, host);
    draft_message(draft, "the host %s %s before %s has finished %s it", draft_does(host),
                  array_element(&array, draft->record->memory.offset), worker,
                  work->role == ROLE_READ ? "reading" : "writing");
    draft_label(draft, host, "%s by %s, which has not waited", draft_done(host),
                draft_who(draft, host));
    label_earlier_work(draft);
    draft_why(draft, "a launch or an asynchronous copy only queues the work. The host goes on at "
                     "once, while the device may not even have begun.");
    if (draft->facts->range.kernel_waits) {
        advise_on_flag(draft);
        return;
    }
    // With no later launch to read it, the value may well be this one's input.
    if (work->role == ROLE_READ && !work->on_host && draft->incident->is_last_launch) {
        draft_fix(draft,
                  "if %s is meant to read what the host writes %s, write that before the launch. "
                  "If not, wait for %s before the write, with %s.",
                  worker, draft_where(draft, host), draft_stream(work),
                  draft_term(draft, TERM_STREAM_SYNCHRONIZE));
        return;
    }
    if (work->place->has_device) { // a wait for the device that is current may not be enough
        draft_fix(draft, "wait for %s before the access %s: call %s %s.", draft_stream(work),
                  draft_where(draft, host), draft_term(draft, TERM_DEVICE_SYNCHRONIZE),
                  draft_on_device(draft, work->place->device));
        return;
    }
    HostWait wait = edit_host_wait(&draft->finding.edits, draft->incident);
    if (wait.call) {
        draft_fix(draft, "wait for %s with %s, before the statement %s.", draft_stream(work),
                  wait.call, point_from(wait.before, host->at));
        return;
    }
    draft_fix(draft, "wait for %s before the access %s, with %s or %s.", draft_stream(work),
              draft_where(draft, host), draft_term(draft, TERM_STREAM_SYNCHRONIZE),
              draft_term(draft, TERM_DEVICE_SYNCHRONIZE));
}
