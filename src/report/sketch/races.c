// Pictures of races: two lanes, and between them the memory that both touch. The two accesses share
// a row, since neither comes first, unless a flag was meant to put one before the other.
#include "report/infer/trial.h"
#include "report/infer/update.h"
#include "report/sketch/sketch.h"

enum { LEFT, MEMORY, RIGHT }; // the subject, which ran first, is on the left

// The rows of a race within a launch. Those that stay empty take no room.
enum { ROW_START, ROW_BEFORE, ROW_FIRST, ROW_FENCE, ROW_FLAG, ROW_SECOND, ROW_AFTER };

static void add_lanes(Draft *draft, const char *memory)
{
    sketch_lane_of(draft, draft->subject);
    sketch_memory(draft, memory);
    sketch_lane_of(draft, draft->partner);
}

static const char *access_words(const Spot *spot)
{
    if (spot->role != ROLE_ATOMIC)
        return phrase("%s it", draft_does(spot));
    return spot->place->strength == STRENGTH_ATOMIC && spot->place->scope == SCOPE_BLOCK
               ? "updates it, atomically for its own block only"
               : "updates it atomically";
}

static void add_access(Draft *draft, int lane, int row)
{
    const Spot *spot = lane == LEFT ? draft->subject : draft->partner;
    sketch_fault(draft, lane, row, spot, access_words(spot));
}

static PictureStep *add_inferred(Draft *draft, int lane, int row, const Spot *spot,
                                 const char *text)
{
    PictureStep *step = sketch_step(draft, lane, row, spot, text);
    step->tone = TONE_INFERRED;
    return step;
}

// --- Barriers

// Whether a barrier comes before or after an access is known only if both are in one function.
static void add_own_barrier(Draft *draft, int lane, const Spot *access)
{
    const Spot *barrier = incident_spot(draft->incident, ROLE_BARRIER);
    if (!barrier || draft->record->launch.cooperative || !barrier->at.file || barrier->callers ||
        access->callers || strcmp(barrier->at.file, access->at.file ?: "") != 0 ||
        barrier->at.line == access->at.line)
        return;
    int row = barrier->at.line < access->at.line ? ROW_BEFORE : ROW_AFTER;
    if (lane == RIGHT && row == ROW_BEFORE && !draft->facts->race.barriers)
        return; // the record says that its block has passed none
    add_inferred(draft, lane, row, barrier, "barrier, for its own block only")->act = ACT_BARRIER;
}

static void add_barriers(Draft *draft)
{
    if (incident_apart(draft->incident) == APART_BLOCKS) {
        sketch_launch(draft);
        add_own_barrier(draft, LEFT, draft->subject);
        add_own_barrier(draft, RIGHT, draft->partner);
    } else if (draft->facts->race.barriers) {
        sketch_last_barrier(draft);
    } else {
        sketch_step(draft, NO_LANE, ROW_START, NULL, "their block starts");
    }
}

// --- The forms of a race

// The record has the fetch first, and does not say which thread wrote.
static bool show_stale_fetch(Draft *draft)
{
    bool is_texture = draft->record->cause == CAUSE_FETCH_AFTER_WRITE;
    if (!is_texture && draft->record->cause != CAUSE_STALE_LOAD)
        return false;
    sketch_fault(draft, RIGHT, ROW_FIRST, draft->partner, "writes it");
    sketch_fault(draft, LEFT, ROW_SECOND, draft->subject,
                 is_texture ? "fetches it through a texture"
                            : "fetches it through the read-only cache");
    draft->finding.picture.unordered =
        is_texture ? "the texture's cache may miss the write" : "that cache may miss the write";
    sketch_caption(draft, "Within one launch, the fetch may give the old value or the new.");
    return true;
}

static bool show_copy_in_flight(Draft *draft)
{
    if (draft->facts->race.handoff != HANDOFF_COPY_IN_FLIGHT)
        return false;
    draft->finding.picture.lanes[LEFT] = (PictureLane){
        .name = "a copy", .detail = phrase("by %s", draft_who(draft, draft->subject))};
    sketch_step(draft, LEFT, ROW_BEFORE, draft->subject, "begins, while its thread goes on");
    sketch_fault(draft, LEFT, ROW_FIRST, NULL, "its bytes arrive")->act = ACT_WRITE;
    add_access(draft, RIGHT, ROW_FIRST);
    draft->finding.picture.unordered = "nothing has waited for the copy";
    sketch_caption(draft, "The bytes may arrive before the other access or after it.");
    return true;
}

static bool show_handoff(Draft *draft)
{
    const Spot *poll = incident_spot(draft->incident, ROLE_POLL);
    const Spot *fence = incident_spot(draft->incident, ROLE_FENCE);
    bool is_readers_fault = draft->record->cause == CAUSE_READER_LACKS_FENCE;
    if (!is_readers_fault && (!poll || !trials_allow(draft->incident->trials, CHANGE_FENCE)))
        return false;
    add_access(draft, LEFT, ROW_FIRST);
    if (fence)
        add_inferred(draft, LEFT, ROW_FENCE, fence, "fence, for its own block only");
    add_inferred(draft, LEFT, ROW_FLAG, incident_spot(draft->incident, ROLE_SIGNAL),
                 is_readers_fault ? "sets a flag, after a fence" : "sets a flag")
        ->to = RIGHT;
    add_inferred(draft, RIGHT, ROW_FLAG, poll, "sees the flag");
    add_access(draft, RIGHT, ROW_SECOND);
    draft->finding.picture.unordered = is_readers_fault ? "no fence after the flag is seen"
                                       : fence          ? "the fence does not reach the other block"
                                                        : "no fence before the flag is set";
    sketch_caption(draft, "The flag is meant to put the left access before the right one, but can "
                          "overtake it.");
    return true;
}

// The record has one half of each thread's update.
static void add_update(Draft *draft, int lane)
{
    const Spot *own = lane == LEFT ? draft->subject : draft->partner;
    const Spot *other = lane == LEFT ? draft->partner : draft->subject;
    const Spot *other_half = other->role == own->role ? NULL : other;
    if (own->role == ROLE_READ) {
        add_access(draft, lane, ROW_FIRST);
        add_inferred(draft, lane, ROW_SECOND, other_half, "may write its result")->act = ACT_WRITE;
    } else {
        add_inferred(draft, lane, ROW_FIRST, other_half, "reads it")->act = ACT_READ;
        sketch_fault(draft, lane, ROW_SECOND, own, "writes its result");
    }
}

static bool show_lost_update(Draft *draft)
{
    if (draft->finding.severity != SEVERITY_ERROR || !update_is_lost(draft->incident))
        return false;
    add_barriers(draft);
    add_update(draft, LEFT);
    add_update(draft, RIGHT);
    draft->finding.picture.unordered = "nothing keeps the two updates apart";
    sketch_caption(draft, "Both threads can read the same old value before either writes. The "
                          "second write then wipes out the first.");
    return true;
}

// A barrier stands between the two lines, so they race only across two loop iterations.
static bool show_two_rounds(Draft *draft)
{
    bool left_is_ahead = point_compare(draft->subject->at, draft->partner->at) < 0;
    Point top = (left_is_ahead ? draft->subject : draft->partner)->at;
    Point bottom = (left_is_ahead ? draft->partner : draft->subject)->at;
    uint32_t loop = statement_loop_around(top, bottom);
    if (incident_apart(draft->incident) == APART_BLOCKS || !loop ||
        !race_is_across_rounds(draft->incident))
        return false;
    sketch_last_barrier(draft);
    add_inferred(draft, left_is_ahead ? LEFT : RIGHT, ROW_BEFORE,
                 &(Spot){.at = {.file = top.file, .line = loop}}, "goes on to the next round");
    add_access(draft, LEFT, ROW_FIRST);
    add_access(draft, RIGHT, ROW_FIRST);
    sketch_caption(draft, "One thread can be in the loop's next round while the other is still in "
                          "this one.");
    return true;
}

static bool show_two_accesses(Draft *draft)
{
    add_barriers(draft);
    add_access(draft, LEFT, ROW_FIRST);
    add_access(draft, RIGHT, ROW_FIRST);
    sketch_caption(draft, "Each thread runs at its own pace, so either can get there first.%s",
                   draft->record->cause == CAUSE_SAME_VALUE ? " Both wrote the same value." : "");
    return true;
}

void sketch_race(Draft *draft)
{
    static bool (*const forms[])(Draft *) = {
        show_stale_fetch, show_copy_in_flight, show_handoff,
        show_lost_update, show_two_rounds,     show_two_accesses,
    };
    add_lanes(draft, draft->element);
    draft->finding.picture.unordered = incident_apart(draft->incident) == APART_BLOCKS
                                           ? "nothing orders the two blocks"
                                           : "no barrier orders the two";
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (forms[i](draft))
            return;
}

// --- Streams

// A kernel's access is followed in the record by its launch. A copy is its own call.
static const Spot *call_of(const Incident *incident, const Spot *work)
{
    const Spot *next = work + 1;
    bool has_next = work >= incident->spots && next < incident->spots + arrlen(incident->spots);
    return work->on_host ? work : has_next && next->role == ROLE_LAUNCH ? next : NULL;
}

static const char *work_name(const Draft *draft, const Spot *work)
{
    bool is_hidden_call = work->on_host && point_is_python(work->at);
    return is_hidden_call ? "a copy or fill" : draft_who(draft, work);
}

static void add_work(Draft *draft, int lane, int row, const Spot *work)
{
    sketch_fault(draft, lane, row, work,
                 phrase("%s %s", work_name(draft, work), access_words(work)));
}

static void show_early_host(Draft *draft)
{
    const Spot *work = draft->subject, *host = draft->partner;
    Array array = array_at(draft->incident, host);
    sketch_lane(draft, "the host", NULL);
    sketch_memory(draft, array_element(&array, draft->record->memory.offset));
    sketch_lane_of(draft, work);
    sketch_step(draft, LEFT, 0, call_of(draft->incident, work), "queues work, and goes on")->to =
        RIGHT;
    sketch_step(draft, RIGHT, 0, NULL, "gets the work");
    sketch_fault(draft, LEFT, 1, host, access_words(host));
    add_work(draft, RIGHT, 1, work);
    draft->finding.picture.unordered = "the host has not waited";
    sketch_caption(draft, "The host does not wait for work that it queues, so it can get there "
                          "first.");
}

void sketch_streams(Draft *draft)
{
    if (draft->record->cause == CAUSE_HOST_TOO_EARLY) {
        show_early_host(draft);
        return;
    }
    add_lanes(draft, draft->element);
    sketch_step(draft, LEFT, 0, call_of(draft->incident, draft->subject), "gets its work");
    sketch_step(draft, RIGHT, 0, call_of(draft->incident, draft->partner), "gets its work");
    add_work(draft, LEFT, 1, draft->subject);
    add_work(draft, RIGHT, 1, draft->partner);
    draft->finding.picture.unordered = "neither waits for the other";
    sketch_caption(draft, "The work on the left was issued first, but either can run first.");
}
