// The wait goes into the function that both issues the work and leads to the access, outside any
// loop around the access alone. With no such function the two may run on different threads, which a
// wait would not order, so there is no edit.
#include "report/edit/host_wait.h"

#include "report/infer/trial.h"
#include "report/phrase.h"
#include "report/source/declaration.h"
#include "report/source/script.h"
#include "report/source/statement.h"

typedef struct {
    const Spot *issuer;     // the launch or the copy
    const Statement *issue; // that call, or the call that led to it
    const Statement *before;
    bool is_direct; // `issue` is the call itself
} Placement;

static Point frame_of(const Spot *spot, ptrdiff_t depth)
{
    return depth ? spot->callers[depth - 1] : spot->at;
}

static const Spot *issuer_of(const Incident *incident)
{
    return incident->subject->on_host ? incident->subject : incident->launch;
}

static const Statement *statement_before(const Statement *issue, const Statement *access)
{
    if (!issue || !access || tree_contains(issue, access) || tree_contains(access, issue) ||
        tree_enclosing(issue, STATEMENT_FUNCTION) != tree_enclosing(access, STATEMENT_FUNCTION))
        return NULL;
    const Statement *common = tree_common(issue, access);
    const Statement *before = common ? tree_child_toward(common, access) : NULL;
    return before && before->kind == STATEMENT_ELSE ? tree_child_toward(before, access) : before;
}

static Placement place(const Spot *issuer, const Spot *host)
{
    for (ptrdiff_t i = 0; issuer && host && i <= arrlen(issuer->callers); i++) {
        for (ptrdiff_t j = 0; j <= arrlen(host->callers); j++) {
            Point issued = frame_of(issuer, i), accessed = frame_of(host, j);
            const Statement *issue = tree_at(issued), *access = tree_at(accessed);
            // Of several statements on a line, it is not known which is meant.
            if (issue != tree_last_at(issued))
                continue;
            const Statement *before = statement_before(issue, access);
            if (before)
                return (Placement){issuer, issue, before, i == 0};
        }
    }
    return (Placement){0};
}

// What the issuing statement passes as its stream.
static Span stream_argument(const Placement *placement)
{
    const Statement *issue = placement->issue;
    const char *operation = placement->issuer->operation ?: "";
    if (issue->kind > STATEMENT_DECLARATION)
        return (Span){0};
    if (issue->is_python) {
        Span call = span_part(issue->span, issue->span.begin, issue->span.end - 1);
        return script_keyword(call, script_last_list(call), "stream");
    }
    if (span_find(issue->span, "<<<"))
        return statement_launch_setting(tree_start(issue), 3);
    Span last = {0};
    for (uint32_t i = 0; ends_with(operation, "Async"); i++) {
        Span argument = statement_argument(placement->issuer->at, operation, i);
        if (span_is_empty(argument))
            break;
        last = argument;
    }
    return last;
}

// Whether an argument is a variable, and the work's stream is one that the program has created.
static bool is_own_stream(Span argument, const Place *work)
{
    return argument.end - argument.begin == 1 && token_is_name(argument.begin) &&
           work->has_stream && work->stream_kind != STREAM_LEGACY &&
           work->stream_kind != STREAM_BRANCH;
}

static bool may_change(const char *stream, Span code)
{
    for (const Token *token = code.begin; token < code.end; token++)
        if (token_is(token, stream) &&
            ((token_is(token + 1, "=") && !token_is_any(token - 1, ", (")) ||
             token_is_any(token - 1, "& del") || ends_with(token[-2].text, "StreamDestroy")))
            return true;
    return false;
}

// A variable that holds the work's stream, from the work up to the wait; else NULL.
static const char *stream_name(const Placement *placement, const Place *work)
{
    Span stream = placement->is_direct ? stream_argument(placement) : (Span){0};
    const Statement *issue = placement->issue, *before = placement->before;
    // Under a loop or a condition of its own, the work may have had other streams.
    if (!is_own_stream(stream, work) || issue->parent != before->parent ||
        issue->span.begin > before->span.begin)
        return NULL;
    const char *name = stream.begin->text;
    return may_change(name, span_part(stream, issue->span.end, before->span.begin)) ? NULL : name;
}

static const char *wait_in_python(const Statement *before, Dialect dialect, const char *stream)
{
    static const char *const waits[DIALECT_COUNT] = {
        [DIALECT_NUMBA] = "numba.cuda.synchronize",
        [DIALECT_PYCUDA] = "pycuda.driver.Context.synchronize",
        [DIALECT_CUPY] = "cupy.cuda.runtime.deviceSynchronize",
        [DIALECT_CUPY_JIT] = "cupy.cuda.runtime.deviceSynchronize",
        [DIALECT_TORCH] = "torch.cuda.synchronize",
        [DIALECT_TRITON] = "torch.cuda.synchronize",
    };
    if (stream)
        return phrase("%s.synchronize()", stream);
    const char *function = waits[dialect] ? script_name_for(before, waits[dialect]) : NULL;
    return function ? phrase("%s()", function) : NULL;
}

static bool has_calls(const Statement *statement, const char *prefix)
{
    Span file = source_whole(statement->span.source);
    for (const Token *token = file.begin; token < file.end; token++) {
        const char *after = token->text + strlen(prefix);
        if (starts_with(token->text, prefix) && *after >= 'A' && *after <= 'Z' &&
            token_is(token + 1, "("))
            return true;
    }
    return false;
}

// In the API that the file uses. One that uses neither may not include CUDA's headers.
static const char *wait_in_c(const Placement *placement, const char *stream)
{
    if (has_calls(placement->before, "cuda") || span_find(placement->issue->span, "<<<"))
        return stream ? phrase("cudaStreamSynchronize(%s)", stream) : "cudaDeviceSynchronize()";
    if (has_calls(placement->before, "cu"))
        return stream ? phrase("cuStreamSynchronize(%s)", stream) : "cuCtxSynchronize()";
    return NULL;
}

typedef struct {
    Placement placement;
    const char *call;
} Wait;

// For the device, if `work` is NULL or its stream has no name.
static Wait wait_at(Placement placement, const Place *work, Dialect dialect)
{
    if (!placement.before)
        return (Wait){0};
    const char *stream = work ? stream_name(&placement, work) : NULL;
    return (Wait){placement, placement.before->is_python
                                 ? wait_in_python(placement.before, dialect, stream)
                                 : wait_in_c(&placement, stream)};
}

static Wait wait_before_access(const Incident *incident)
{
    return incident->record->cause == CAUSE_HOST_TOO_EARLY
               ? wait_at(place(issuer_of(incident), incident->partner), incident->subject->place,
                         incident->dialect)
               : (Wait){0};
}

// An earlier wait of the same kind lies between its work and its place.
static bool is_needless(const Wait *wait, const Wait *all)
{
    const Statement *before = wait->placement.before;
    FOR_EACH (other, all) {
        const Statement *earlier = other->placement.before;
        if (other->call && earlier->parent == before->parent &&
            strcmp(other->call, wait->call) == 0 &&
            wait->placement.issue->span.end <= earlier->span.begin &&
            earlier->span.begin < before->span.begin)
            return true;
    }
    return false;
}

// Frees `waits`.
static HostWait write_waits(Edit **edits, Wait *waits)
{
    Edit *all = NULL;
    HostWait first = {0};
    bool is_whole = true;
    FOR_EACH (wait, waits) {
        if (wait->call && is_needless(wait, waits))
            continue;
        is_whole = is_whole && edit_insert_before(&all, wait->placement.before, wait->call);
        if (is_whole && !first.call)
            first = (HostWait){wait->call, tree_start(wait->placement.before)};
    }
    for (ptrdiff_t i = 0; is_whole && i < arrlen(all); i++)
        arrput(*edits, all[i]);
    arrfree(all);
    arrfree(waits);
    return is_whole ? first : (HostWait){0};
}

HostWait edit_host_wait(Edit **edits, const Incident *incident)
{
    Wait *waits = NULL;
    arrput(waits, wait_before_access(incident));
    FOR_EACH (other, incident->merged)
        arrput(waits, wait_before_access(other));
    return write_waits(edits, waits);
}

// --- Between streams

// The variable that a call names its stream by, if it has that stream all through `lifetime`.
static const char *lasting_stream(const Spot *call, const Statement *statement, Span lifetime)
{
    Span stream = stream_argument(&(Placement){call, statement, .is_direct = true});
    return statement == tree_at(call->at) && is_own_stream(stream, call->place) &&
                   !may_change(stream.begin->text, lifetime)
               ? stream.begin->text
               : NULL;
}

// The event that the statement after a call records in its stream, or NULL.
static const char *event_after(const Statement *issue, const char *stream)
{
    const Token *call = issue->next && issue->next->kind == STATEMENT_SIMPLE
                            ? span_find(issue->next->span, "cudaEventRecord")
                            : NULL;
    return call && token_is(call + 3, ",") && token_is(call + 4, stream) && token_is(call + 5, ")")
               ? call[2].text
               : NULL;
}

// This follows the earlier call, where it also holds for a call in the next round of a loop.
static bool wait_for_event(Edit **edits, const TriedChange *tried)
{
    const Statement *issue = tree_last_at(tried->spot.at), *later = tree_last_at(tried->waiter.at);
    const Statement *common = statement_before(issue, later) ? tree_common(issue, later) : NULL;
    if (!common || issue->is_python || tried->change.kind != CHANGE_STREAM_WAIT ||
        !has_calls(issue, "cuda") || span_find(common->span, "cudaStreamBeginCapture"))
        return false;
    Span lifetime = issue->span.begin < later->span.begin
                        ? span_part(issue->span, issue->span.begin, later->span.end)
                        : common->span;
    const char *first = lasting_stream(&tried->spot, issue, lifetime),
               *second = lasting_stream(&tried->waiter, later, lifetime);
    if (!first || !second || strcmp(first, second) == 0 || strcmp(first, "done") == 0 ||
        strcmp(second, "done") == 0 ||
        declaration_find(tried->spot.at, second).line !=
            declaration_find(tried->waiter.at, second).line)
        return false;
    const char *event = event_after(issue, first);
    if (event)
        return edit_insert_after(edits, issue->next,
                                 phrase("cudaStreamWaitEvent(%s, %s)", second, event));
    return edit_insert_after(edits, issue,
                             phrase("{\n"
                                    "\tcudaEvent_t done;\n"
                                    "\tcudaEventCreateWithFlags(&done, cudaEventDisableTiming);\n"
                                    "\tcudaEventRecord(done, %s);\n"
                                    "\tcudaStreamWaitEvent(%s, done);\n"
                                    "\tcudaEventDestroy(done);\n"
                                    "}",
                                    first, second));
}

HostWait edit_stream_waits(Edit **edits, const Incident *incident)
{
    Wait *waits = NULL;
    FOR_EACH (tried, incident->trials->changes) {
        const Place *work = tried->change.kind == CHANGE_STREAM_WAIT ? tried->spot.place : NULL;
        if (!wait_for_event(edits, tried))
            arrput(waits, wait_at(place(&tried->spot, &tried->waiter), work, incident->dialect));
    }
    if (!waits)
        return (HostWait){0};
    HostWait first = write_waits(edits, waits);
    if (!first.call)
        arrfree(*edits);
    return first;
}

bool edit_upload_wait(Edit **edits, const Incident *incident)
{
    const Spot *copy = incident->subject;
    const Statement *issue = tree_at(copy->at);
    if (!issue || issue != tree_last_at(copy->at) || issue->kind > STATEMENT_DECLARATION)
        return false;
    Placement placement = {copy, issue, issue, true};
    return edit_insert_after(edits, issue,
                             issue->is_python ? wait_in_python(issue, incident->dialect, NULL)
                                              : wait_in_c(&placement, NULL));
}
