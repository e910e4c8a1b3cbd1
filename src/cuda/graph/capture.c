// The captures in progress, their rules, and the calls that begin, end and query a capture.
#include "cuda/graph/capture.h"

#include "cuda/api.h"
#include "cuda/handle.h"
#include "finding/channel.h"
#include "runtime/memory.h"

typedef struct {
    Status status; // CUDA_SUCCESS if there is none
    const char *why;
    Call call;
    const char *kernel; // if the call is a launch
    bool is_reported;
} Violation;

typedef struct {
    Stream *stream;
    Dependencies last; // the dependencies of the stream's next node
} Member;

typedef struct Capture {
    uint32_t id;
    Graph *graph;
    bool made_graph;
    CUstreamCaptureMode mode;
    pthread_t thread;
    Member *members;       // stb_ds array; the first is the origin stream
    Dependencies *records; // stb_ds array: the dependencies that each event record stands for
    Dependencies dropped;  // replaced by the program, so they need not be joined
    Violation violation;
} Capture;

static Capture **captures;
static Violation last_failure;
static _Thread_local CUstreamCaptureMode thread_mode;

// A destroyed stream's record is reused, so a member may be out of date.
static bool is_present(const Capture *capture, const Member *member)
{
    return member->stream->capture == capture && !member->stream->destroyed;
}

static Member *member_of(const Stream *stream)
{
    for (Member *member = &arrlast(stream->capture->members);; member--)
        if (member->stream == stream)
            return member;
}

static void join(Capture *capture, Stream *stream)
{
    stream->capture = capture;
    arrput(capture->members, (Member){.stream = stream});
}

static void end(Capture *capture)
{
    for (ptrdiff_t i = arrlen(captures) - 1; i >= 0; i--)
        if (captures[i] == capture)
            arrdel(captures, i);
    capture->graph->is_captured = false;
    if (capture->violation.status && capture->made_graph)
        graph_destroy(capture->graph);
    FOR_EACH (member, capture->members) {
        if (member->stream->capture == capture)
            member->stream->capture = NULL;
        dependencies_clear(&member->last);
    }
    FOR_EACH (record, capture->records)
        dependencies_clear(record);
    dependencies_clear(&capture->dropped);
    arrfree(capture->members);
    arrfree(capture->records);
    free(capture);
}

// A capture ends when its origin stream is destroyed.
static void end_orphans(void)
{
    for (ptrdiff_t i = arrlen(captures) - 1; i >= 0; i--) {
        if (!is_present(captures[i], captures[i]->members)) {
            captures[i]->violation.status = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
            end(captures[i]);
        }
    }
}

bool capture_is_under_way(void)
{
    end_orphans();
    return arrlen(captures) > 0;
}

static bool is_on_current_device(const Capture *capture, const Member *member)
{
    return is_present(capture, member) && member->stream->device == device_current();
}

static bool blocks_legacy_stream(const Capture *capture)
{
    FOR_EACH (member, capture->members)
        if (is_on_current_device(capture, member) && member->stream->kind != STREAM_NON_BLOCKING)
            return true;
    return false;
}

bool capture_involves(const Stream *stream)
{
    if (!stream || !capture_is_under_way())
        return false;
    FOR_EACH (capture, captures)
        if (stream->kind == STREAM_LEGACY && blocks_legacy_stream(*capture))
            return true;
    return stream->capture;
}

// --- Violations

static Status invalidate(Capture *capture, Status status, const char *why)
{
    if (!capture->violation.status) {
        call_site();
        capture->violation = (Violation){status, why, .call = call_current};
    }
    return status;
}

// Reports the violation, because it has now made the current call fail.
static void blame(Violation *violation)
{
    HostCall call = {violation->call.stack, violation->call.name};
    uint64_t key = call_key(CAUSE_CAPTURE_SPOILED, call);
    call_current.refused = true;
    memory_excuse_all(EXEMPT_REFUSED_CALL);
    if (violation->is_reported || !channel_is_new(key, 1))
        return;
    violation->is_reported = true;
    Finding *finding = finding_new(CAUSE_CAPTURE_SPOILED);
    finding->facts.refused.error =
        finding_text(finding, status_name(violation->call.api, violation->status));
    finding->detail = finding_text(finding, violation->why);
    finding_add_host(finding, violation->kernel ? ROLE_LAUNCH : ROLE_CALL, call.stack,
                     violation->kernel ?: call.name);
    channel_send(key, finding);
}

bool capture_blame_failure(void)
{
    if (last_failure.status)
        blame(&last_failure);
    return last_failure.status;
}

// Returns one of the captures that it invalidates.
static Capture *invalidate_by_legacy_stream(void)
{
    Capture *invalidated = NULL;
    FOR_EACH (capture, captures)
        if (blocks_legacy_stream(*capture))
            invalidate(invalidated = *capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                       "it uses the default stream, which would wait for a stream that is being "
                       "captured");
    return invalidated;
}

Status capture_forbid_in(Stream *stream, const char *why)
{
    if (!capture_involves(stream))
        return CUDA_SUCCESS;
    if (stream->capture)
        return invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, why);
    invalidate_by_legacy_stream();
    return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
}

Status capture_forbid_device_wait(void)
{
    Status status = CUDA_SUCCESS;
    end_orphans();
    FOR_EACH (capture, captures)
        FOR_EACH (member, (*capture)->members)
            if (is_on_current_device(*capture, member))
                status = invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                                    "it waits for the device while a stream is being captured");
    return status;
}

Status capture_forbid_unsafe(void)
{
    Status status = CUDA_SUCCESS;
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED || !capture_is_under_way())
        return status;
    FOR_EACH (each, captures) {
        CUstreamCaptureMode mode = (*each)->mode;
        if (pthread_equal((*each)->thread, pthread_self())
                ? mode != CU_STREAM_CAPTURE_MODE_RELAXED
                : mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == mode)
            status =
                invalidate(*each, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                           "a stream is being captured, and a graph could not repeat this call");
    }
    return status;
}

// --- Work

Status capture_add(Stream *stream, Operation operation)
{
    Capture *capture = stream->capture;
    Status status =
        capture ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    bool is_copy = operation.type == CU_GRAPH_NODE_TYPE_MEMCPY;
    if (!capture)
        capture = invalidate_by_legacy_stream();
    else if (is_copy && !operation.transfer.asynchronous)
        status = invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                            "it waits for a stream that is being captured");
    else if (operation.type == NODE_TYPE_ROUTINE && routine_gives_result(operation.routine))
        status = invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                            "it waits, to give its result to the host");
    if (capture->violation.status) {
        if (operation.type == CU_GRAPH_NODE_TYPE_KERNEL &&
            capture->violation.call.stack == call_site().stack)
            capture->violation.kernel = operation.launch.function->name;
        blame(&capture->violation);
        return status;
    }

    Dependencies *last = &member_of(stream)->last;
    GraphNode *node = NULL;
    status =
        graph_add(&node, capture->graph, last->nodes, last->data, arrlenu(last->nodes), operation);
    if (status)
        return status;
    dependencies_clear(last);
    dependencies_add(last, &node, NULL, 1);
    return CUDA_SUCCESS;
}

// --- Events

static Capture *capture_of_event(const Event *event)
{
    end_orphans();
    FOR_EACH (capture, captures)
        if ((*capture)->id == event->mark.capture)
            return *capture;
    return NULL;
}

Status capture_forbid_event(const Event *event)
{
    Capture *capture = capture_of_event(event);
    if (capture)
        invalidate(
            capture, CUDA_ERROR_CAPTURED_EVENT,
            "the event was recorded in a capture, so it only stands for an edge of the graph");
    return event->mark.capture ? CUDA_ERROR_CAPTURED_EVENT : CUDA_SUCCESS;
}

static Status check_usable(Stream *stream)
{
    if (!stream->capture)
        return capture_forbid_in(stream, NULL);
    return stream->capture->violation.status ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

Status capture_record(Stream *stream, Event *event, bool is_external)
{
    Status status = check_usable(stream);
    if (status)
        return status;
    if (is_external)
        return capture_add(stream,
                           (Operation){.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .event = event});
    Capture *capture = stream->capture;
    Dependencies last = member_of(stream)->last, record = {0};
    dependencies_add(&record, last.nodes, last.data, arrlenu(last.nodes));
    event->mark = (EventMark){capture->id, arrlenu(capture->records)};
    arrput(capture->records, record);
    return CUDA_SUCCESS;
}

Status capture_wait(Stream *stream, Event *event, bool is_external)
{
    Capture *capture = capture_of_event(event);
    Status status = check_usable(stream);
    if (status)
        return status;
    if (is_external && stream->capture)
        return capture_add(stream,
                           (Operation){.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .event = event});
    if (!capture && !stream->capture)
        return CUDA_ERROR_CAPTURED_EVENT;
    if (!capture && !event->mark.capture && event_was_awaited(event))
        return CUDA_SUCCESS;
    if (!capture)
        return invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
                          "the event was recorded outside the capture, and the flag "
                          "cudaEventWaitExternal is not given");
    if (stream->kind == STREAM_LEGACY)
        return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                          "the default stream cannot take part in a capture");
    if (stream->capture && stream->capture != capture) {
        const char *why = "the event and the stream belong to different captures";
        invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE, why);
        return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_MERGE, why);
    }

    if (!stream->capture)
        join(capture, stream);
    Dependencies record = capture->records[event->mark.record];
    dependencies_add(&member_of(stream)->last, record.nodes, record.data, arrlenu(record.nodes));
    return CUDA_SUCCESS;
}

// --- Beginning and ending

static Status check_begin(const Stream *stream, CUstreamCaptureMode mode)
{
    end_orphans();
    if (!stream)
        return CUDA_ERROR_INVALID_HANDLE;
    if (mode > CU_STREAM_CAPTURE_MODE_RELAXED)
        return CUDA_ERROR_INVALID_VALUE;
    if (stream->kind != STREAM_LEGACY)
        return stream->capture ? CUDA_ERROR_ILLEGAL_STATE : CUDA_SUCCESS;
    call_site();
    last_failure =
        (Violation){CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                    "the default stream cannot be captured; create a stream", .call = call_current};
    return last_failure.status;
}

static void begin(Stream *stream, Graph *graph, CUstreamCaptureMode mode)
{
    static uint32_t last_id;
    Capture *capture = NEW_WITH(Capture, .id = ++last_id, .graph = graph ?: graph_new(),
                                .made_graph = !graph, .mode = mode, .thread = pthread_self());
    capture->graph->is_captured = true;
    join(capture, stream);
    arrput(captures, capture);
}

CUresult api_cuStreamBeginCapture_v2(CUstream handle, CUstreamCaptureMode mode)
{
    Stream *stream = handle_stream(handle);
    Status status = check_begin(stream, mode);
    if (!status)
        begin(stream, NULL, mode);
    return status;
}

CUresult api_cuStreamBeginCaptureToGraph(CUstream handle, CUgraph graph, const CUgraphNode *before,
                                         const CUgraphEdgeData *data, size_t count,
                                         CUstreamCaptureMode mode)
{
    Stream *stream = handle_stream(handle);
    Status status = check_begin(stream, mode);
    if (status)
        return status;
    if (!graph_of(graph) || graph->is_captured || !graph_holds(graph, before, count))
        return CUDA_ERROR_INVALID_VALUE;
    begin(stream, graph, mode);
    dependencies_add(&member_of(stream)->last, before, data, count);
    return CUDA_SUCCESS;
}

static bool is_joined(const Capture *capture)
{
    bool *reached = NEW_ARRAY(bool, arrlen(capture->graph->nodes) + 1), joined = true;
    GraphNode **last = capture->members->last.nodes, **dropped = capture->dropped.nodes;
    graph_mark_ancestors(last, arrlenu(last), reached);
    graph_mark_ancestors(dropped, arrlenu(dropped), reached);
    FOR_EACH (member, capture->members)
        FOR_EACH (node, member->last.nodes)
            joined &= reached[(*node)->index];
    free(reached);
    return joined;
}

CUresult api_cuStreamEndCapture(CUstream handle, CUgraph *result)
{
    Stream *stream = handle_stream(handle);
    (void)ANSWER(result, NULL);
    if (!stream)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!capture_involves(stream) || !stream->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    Capture *capture = stream->capture;
    if (stream != capture->members->stream) {
        invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED,
                   "the capture began in another stream");
        last_failure = capture->violation;
        return CUDA_ERROR_STREAM_CAPTURE_UNMATCHED;
    }

    Status status = CUDA_SUCCESS;
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
        !pthread_equal(capture->thread, pthread_self()))
        status = invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD,
                            "another thread began the capture, and its mode is not relaxed");
    else if (capture->violation.status)
        status = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    else if (!is_joined(capture))
        status =
            invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNJOINED,
                       "work in a stream that the capture forked into is not joined; record an "
                       "event there, and have this stream wait for it");
    else
        (void)ANSWER(result, capture->graph);
    last_failure = capture->violation;
    end(capture);
    return status;
}

CUresult api_cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    if (!mode || *mode > CU_STREAM_CAPTURE_MODE_RELAXED)
        return CUDA_ERROR_INVALID_VALUE;
    CUstreamCaptureMode old = thread_mode;
    thread_mode = *mode;
    return ANSWER(mode, old);
}

// --- Querying and updating

CUresult api_cuStreamGetCaptureInfo_v3(CUstream handle, CUstreamCaptureStatus *state,
                                       cuuint64_t *id, CUgraph *graph, const CUgraphNode **nodes,
                                       const CUgraphEdgeData **data, size_t *count)
{
    const Stream *stream = handle_stream(handle);
    if (!stream)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!state || (data && !nodes))
        return CUDA_ERROR_INVALID_VALUE;
    if (!capture_involves(stream))
        return ANSWER(state, CU_STREAM_CAPTURE_STATUS_NONE);
    if (!stream->capture)
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    if (stream->capture->violation.status)
        return ANSWER(state, CU_STREAM_CAPTURE_STATUS_INVALIDATED);

    Dependencies last = member_of(stream)->last;
    if (nodes && !data && dependencies_have_data(last))
        return CUDA_ERROR_LOSSY_QUERY;
    (void)ANSWER(id, stream->capture->id);
    (void)ANSWER(graph, stream->capture->graph);
    (void)ANSWER(nodes, last.nodes);
    (void)ANSWER(data, last.data);
    (void)ANSWER(count, arrlenu(last.nodes));
    return ANSWER(state, CU_STREAM_CAPTURE_STATUS_ACTIVE);
}

CUresult api_cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *state,
                                       cuuint64_t *id, CUgraph *graph, const CUgraphNode **nodes,
                                       size_t *count)
{
    return api_cuStreamGetCaptureInfo_v3(stream, state, id, graph, nodes, NULL, count);
}

CUresult api_cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *state, cuuint64_t *id)
{
    return api_cuStreamGetCaptureInfo_v2(stream, state, id, NULL, NULL, NULL);
}

CUresult api_cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *state)
{
    return api_cuStreamGetCaptureInfo(stream, state, NULL);
}

CUresult api_cuStreamUpdateCaptureDependencies_v2(CUstream handle, CUgraphNode *nodes,
                                                  const CUgraphEdgeData *data, size_t count,
                                                  unsigned flags)
{
    const Stream *stream = handle_stream(handle);
    if (!capture_involves(stream) || !stream->capture)
        return stream ? CUDA_ERROR_ILLEGAL_STATE : CUDA_ERROR_INVALID_HANDLE;
    if (flags > CU_STREAM_SET_CAPTURE_DEPENDENCIES ||
        !graph_holds(stream->capture->graph, nodes, count))
        return CUDA_ERROR_INVALID_VALUE;

    // `nodes` may be the same array that cuStreamGetCaptureInfo returned.
    Dependencies *last = &member_of(stream)->last, next = {0};
    dependencies_add(flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES ? &stream->capture->dropped
                                                                 : &next,
                     last->nodes, last->data, arrlenu(last->nodes));
    dependencies_add(&next, nodes, data, count);
    dependencies_clear(last);
    *last = next;
    return CUDA_SUCCESS;
}

CUresult api_cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode *nodes, size_t count,
                                               unsigned flags)
{
    return api_cuStreamUpdateCaptureDependencies_v2(stream, nodes, NULL, count, flags);
}
