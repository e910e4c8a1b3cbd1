// What all explanations share. The cause's explainer runs first. Then come the mistake's other
// lines, the launch, the callers, and a hint if line information is missing. The picture comes
// last, since it quotes the labels.
#include "report/explain/explain.h"

#include "report/explain/proof.h"
#include "report/explain/repair.h"
#include "report/sketch/sketch.h"

enum { MAX_OTHER_LINES_SHOWN = 4 };

#define X(cause, name) [CAUSE_##cause] = explain_##name,
static void (*const explainers[CAUSE_COUNT])(Draft *) = {EXPLAINERS(X)};
#undef X

#define X(cause, name) EXPLAINS_##cause,
enum { EXPLAINERS(X) EXPLAINED_CAUSES };
#undef X
_Static_assert((int)EXPLAINED_CAUSES == CAUSE_COUNT, "every cause needs a row in EXPLAINERS");

void draft_message(Draft *draft, const char *format, ...)
{
    draft->finding.message = FORMATTED(format);
}

void draft_note(Draft *draft, const char *format, ...)
{
    const char *note = FORMATTED(format);
    FOR_EACH (earlier, draft->finding.notes)
        if (strcmp(*earlier, note) == 0)
            return;
    arrput(draft->finding.notes, note);
}

void draft_why(Draft *draft, const char *format, ...)
{
    draft->finding.why = FORMATTED(format);
}

void draft_fix(Draft *draft, const char *format, ...)
{
    draft->finding.fix = FORMATTED(format);
}

static bool is_known(const Spot *spot)
{
    return spot->at.file || spot->at.function;
}

static void add_location(Draft *draft, const Spot *spot, const char *label)
{
    ReportLocation location = {
        .role = role_name(spot->role),
        .at = spot->at,
        .source = source_line(spot->at),
        .label = label,
        .callers = spot->callers,
        .excerpt = label ? excerpt_around(spot->at) : (Excerpt){0},
    };
    arrput(draft->finding.locations, location);
}

static void note_callers(Draft *draft, const Spot *spot)
{
    if (!spot->callers || spot->on_host)
        return;
    const char *chain = phrase("%s is called", spot->at.function ?: "this function");
    FOR_EACH (caller, spot->callers)
        chain = phrase("%s%s from %s at %s", chain, caller == spot->callers ? "" : ",",
                       caller->function ?: "a function", point_name(*caller));
    draft_note(draft, "%s", chain);
}

void draft_label(Draft *draft, const Spot *spot, const char *format, ...)
{
    if (!spot)
        return;
    const char *label = FORMATTED(format);
    FOR_EACH (earlier, draft->finding.locations) // an unrolled loop repeats a line
        if (point_compare(earlier->at, spot->at) == 0 && strcmp(earlier->label ?: "", label) == 0 &&
            strcmp(earlier->role, role_name(spot->role)) == 0)
            return;
    add_location(draft, spot, label);
    note_callers(draft, spot);
}

void draft_access(Draft *draft, const Spot *spot)
{
    draft_label(draft, spot, "%s by %s%s", draft_done(spot), draft_who(draft, spot),
                spot->role == ROLE_ATOMIC ? "" : draft_inside(draft, spot));
}

const char *draft_text(const Draft *draft, Text text)
{
    return incident_text(draft->incident, text);
}

const char *draft_term(const Draft *draft, Term term)
{
    return dialect_term(draft->dialect, term);
}

const char *draft_who(const Draft *draft, const Spot *spot)
{
    const Place *place = spot->place;
    const LaunchFacts *launch = &draft->record->launch;
    if (!place->has_thread)
        return dialect_call(draft->dialect, spot->operation)
                   ?: spot->on_host ? "host code"
                                    : draft_kernel(draft);
    if (draft->dialect == DIALECT_TRITON)
        return place->is_unnamed && incident_apart(draft->incident) == APART_BLOCKS
                   ? "another program"
                   : phrase("program %s", phrase_coordinates(place->block, launch->grid));
    if (place->is_unnamed)
        return incident_apart(draft->incident) == APART_BLOCKS ? "a thread of another block"
                                                               : "another thread of the block";
    return phrase("%sthread %s of block %s",
                  place->agent == AGENT_PRODUCT ? "the wgmma of "
                  : place->agent                ? "the asynchronous copy of "
                                                : "",
                  phrase_coordinates(place->thread, launch->block),
                  phrase_coordinates(place->block, launch->grid));
}

const char *draft_where(const Draft *draft, const Spot *spot)
{
    return point_from(spot ? spot->at : (Point){0}, draft->subject->at);
}

const char *draft_kernel(const Draft *draft)
{
    return draft->incident->title ?: "the kernel";
}

const char *draft_call(const Draft *draft)
{
    return dialect_call(draft->dialect, draft->subject->operation) ?: "the call";
}

const char *draft_inside(const Draft *draft, const Spot *spot)
{
    return spot->library ? phrase(", inside %s", dialect_call(draft->dialect, spot->library)) : "";
}

static const char *stream_name(const Spot *spot)
{
    StreamKind kind = spot->place->stream_kind;
    if (!spot->place->has_stream)
        return "its stream";
    if (kind == STREAM_LEGACY || kind == STREAM_BRANCH)
        return kind == STREAM_LEGACY ? "the default stream" : "a branch of a graph";
    return phrase("%sstream %" PRIu64, kind == STREAM_PER_THREAD ? "per-thread " : "",
                  spot->place->stream_number);
}

const char *draft_stream(const Spot *spot)
{
    const Place *place = spot->place;
    bool names_device = place->has_device && place->stream_kind != STREAM_BRANCH;
    return names_device ? phrase("%s of device %d", stream_name(spot), place->device)
                        : stream_name(spot);
}

static const struct {
    const char *done, *does;
} verbs[ROLE_COUNT] = {
    [ROLE_READ] = {"read", "reads"},
    [ROLE_WRITE] = {"written", "writes"},
    [ROLE_ATOMIC] = {"updated atomically", "updates"},
};

const char *draft_done(const Spot *spot)
{
    return verbs[spot->role].done ?: "used";
}

const char *draft_does(const Spot *spot)
{
    return verbs[spot->role].does ?: "uses";
}

static bool has_location(const Draft *draft, Point at, const char *role)
{
    FOR_EACH (location, draft->finding.locations)
        if (point_compare(location->at, at) == 0 && (!role || strcmp(location->role, role) == 0))
            return true;
    return false;
}

static int compare_spots(const void *first, const void *second)
{
    const Spot *a = first, *b = second;
    return point_compare(a->at, b->at) ?: (int)b->role - (int)a->role;
}

// The lines of the merged records, in the order of the source. The first few are shown.
static void add_other_lines(Draft *draft)
{
    Spot *spots = NULL;
    FOR_EACH (other, draft->incident->merged) {
        arrput(spots, *other->subject);
        if (other->partner)
            arrput(spots, *other->partner);
    }
    if (spots)
        qsort(spots, arrlenu(spots), sizeof *spots, compare_spots);

    uint64_t lines = 0;
    FOR_EACH (spot, spots) {
        if (has_location(draft, spot->at, role_name(spot->role)))
            continue;
        bool is_shown = !has_location(draft, spot->at, NULL) && ++lines <= MAX_OTHER_LINES_SHOWN;
        const char *label =
            spot_is_access(spot) ? phrase("also %s here", draft_done(spot)) : "also here";
        add_location(draft, spot, is_shown ? label : NULL);
    }
    if (lines > MAX_OTHER_LINES_SHOWN)
        draft_note(draft, "and on %s, which --json lists",
                   phrase_count(lines - MAX_OTHER_LINES_SHOWN, "more line"));
    arrfree(spots);
}

static const char *launch_context(const Draft *draft)
{
    const LaunchFacts *launch = &draft->record->launch;
    const Spot *call = draft->incident->launch;
    const char *context =
        draft->dialect == DIALECT_TRITON
            ? phrase("in %s, %s", draft_kernel(draft), phrase_extent(launch->grid, "program"))
            : phrase("in %s, %s of %s", draft_kernel(draft), phrase_extent(launch->grid, "block"),
                     phrase_extent(launch->block, "thread"));
    if (!call || !is_known(call))
        return context;
    return phrase("%s, launched %s", context, point_from(call->at, (Point){0}));
}

static void add_context(Draft *draft)
{
    const Spot *subject = draft->subject;
    bool is_between_streams =
        draft->incident->kind == KIND_STREAM_RACE && draft->partner->place->has_stream;
    Point head = (is_between_streams ? draft->partner : subject)->at;
    draft->finding.kernel = draft->incident->title;
    if (subject->role == ROLE_PARAMETER)
        draft->finding.context = NULL;
    else if (draft->finding.kernel && !subject->on_host &&
             draft->incident->kind != KIND_STREAM_RACE)
        draft->finding.context = launch_context(draft);
    else if (head.file && head.function)
        draft->finding.context = phrase("in %s", head.function);
}

static void label_refusal(Draft *draft)
{
    const char *error = draft_text(draft, draft->facts->refused.error);
    draft_label(draft, draft->subject, "refused with %s", error ?: "an error");
    if (draft->subject->role == ROLE_LAUNCH)
        draft_note(draft, "the kernel does not run.%s",
                   draft_term(draft, TERM_SILENT_LAUNCH_REMARK));
}

// A NaN's memory is where it reaches the host, which may be several launches later.
static const Spot *spot_at_memory(const Incident *incident)
{
    const Spot *use = incident->kind == KIND_NAN_RESULT ? incident_spot(incident, ROLE_USE) : NULL;
    return use && use->on_host ? use : incident->subject;
}

ReportFinding explain(const Incident *incident)
{
    const Finding *record = incident->record;
    Draft draft = {
        .incident = incident,
        .record = record,
        .facts = &record->facts,
        .subject = incident->subject,
        .partner = incident->partner ?: incident->subject,
        .dialect = incident->dialect,
        .array = array_at(incident, spot_at_memory(incident)),
        .finding = {incident->kind, cause_severity(record->cause), .count = incident->count},
    };
    draft.element = array_element(&draft.array, record->memory.offset);
    const char *memory = array_note(incident, &draft.array);
    if (memory && incident->kind != KIND_NOTICE)
        draft_note(&draft, "%s", memory);

    if (incident->kind == KIND_API_ERROR && record->cause != CAUSE_COPY_OVERLAPS &&
        record->cause != CAUSE_OPERANDS_OVERLAP && record->cause != CAUSE_OTHER_DEVICES_HANDLE)
        label_refusal(&draft);
    explainers[record->cause](&draft);
    explain_in_programs(&draft);
    draft_repair_of_deadlock(&draft);
    explain_library_call(&draft);
    explain_in_tensors(&draft);
    if (record->launch.is_reordered)
        draft_note(&draft, "found in a replay of the launch, with its threads %s",
                   proof_order_name(record->launch.order));

    add_other_lines(&draft);
    FOR_EACH (spot, incident->spots)
        if (is_known(spot) && !has_location(&draft, spot->at, role_name(spot->role)))
            add_location(&draft, spot, NULL);
    add_context(&draft);
    if (record->cause != CAUSE_UNSUPPORTED && record->cause != CAUSE_LEFT_UNCHECKED)
        explain_missing_lines(&draft);
    sketch(&draft);
    return draft.finding;
}
