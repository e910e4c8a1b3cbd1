// Races where one thread is meant to wait for another, through a flag, a lock or a copy's group.
#include "report/explain/races/races.h"

#include "report/edit/plain_wait.h"
#include "report/infer/plain_wait.h"

static const char *fence_for(const Draft *draft)
{
    bool is_across_blocks = incident_apart(draft->incident) == APART_BLOCKS;
    return draft_term(draft, is_across_blocks ? TERM_DEVICE_FENCE : TERM_BLOCK_FENCE);
}

static void label_handoff(Draft *draft)
{
    draft_label(draft, incident_spot(draft->incident, ROLE_SIGNAL), "the writer sets a flag here");
    draft_label(draft, incident_spot(draft->incident, ROLE_POLL), "the reader sees the flag here");
}

bool diagnose_copy_in_flight(Draft *draft, UNUSED const Race *race)
{
    if (draft->facts->race.handoff != HANDOFF_COPY_IN_FLIGHT)
        return false;
    const Spot *early = draft->incident->partner;
    bool is_source = draft->subject->role == ROLE_READ;
    draft_message(draft, "%s is %s while an asynchronous copy %s it is under way", draft->element,
                  draft_done(early), is_source ? "from" : "to");
    draft_why(draft,
              "the copy %s returns at once, and its bytes %s at any time until its thread "
              "waits for them. A barrier does not wait for them.",
              draft_where(draft, draft->subject), is_source ? "are read" : "arrive");
    draft_fix(draft,
              "commit the copy and wait for its group before this line (__pipeline_wait_prior, "
              "cp.async.wait_group or the pipeline's consumer_wait), and then put %s.",
              draft_term(draft, TERM_BLOCK_BARRIER));
    return true;
}

bool diagnose_narrow_atomic(Draft *draft, const Race *race)
{
    const Place *a = race->first->place, *b = race->second->place;
    const TriedChange *wider = trials_change(race->trials, CHANGE_WIDER_SCOPE);
    if (race->apart == APART_BLOCKS && MIN(a->strength, b->strength) == STRENGTH_ATOMIC &&
        MIN(a->scope, b->scope) == SCOPE_BLOCK) {
        draft_message(draft, "blocks update %s with an atomic that holds within one block only",
                      draft->element);
    } else if (wider) {
        draft_message(
            draft,
            "%s is handed to another block through an atomic that holds within one block only",
            draft->element);
        draft_label(draft, &wider->spot, "this has block scope");
    } else {
        return false;
    }
    draft_why(draft,
              "an atomic with block scope, such as atomicAdd_block, is atomic among the "
              "threads of its own block. Against another block it is a plain read and write.");
    draft_fix(draft, "use device scope: drop the _block suffix, or use cuda::thread_scope_device.");
    return true;
}

bool diagnose_misplaced_line(Draft *draft, const Race *race)
{
    const TriedChange *move = trials_change(race->trials, CHANGE_MOVE);
    if (!move)
        return false;
    Spot moved = move->spot;
    moved.at.line = move->change.other_line;
    const char *when = moved.at.line < move->spot.at.line ? "early" : "late";
    draft_message(draft, "the step that should order the accesses to %s comes too %s",
                  draft->element, when);
    draft_label(draft, &moved, "this comes too %s", when);
    draft_why(draft,
              "a signal orders only what comes before it, and a wait only what comes after it.");
    return true;
}

static bool is_on_plain_flag(const Incident *race)
{
    bool is_on_flag = race->record->facts.race.is_plain_flag;
    FOR_EACH (other, race->merged)
        is_on_flag |= other->record->facts.race.is_plain_flag;
    return is_on_flag;
}

bool diagnose_plain_flag(Draft *draft, const Race *race)
{
    const TriedChange *tried = trials_flag_change(race->trials);
    const Spot *wait = plain_wait_in(draft->incident);
    bool is_flag = wait || is_on_plain_flag(draft->incident);
    if (!tried && (!is_flag || race->trials->changes))
        return false;
    if (tried && tried->change.kind == CHANGE_TEST_AND_SET) {
        draft_message(draft, "%s %s a lock that two threads can take at once", draft->element,
                      is_flag ? "is" : "is guarded by");
        draft_why(draft, "the lock is tested and then set. Two threads can both find it free "
                         "before either sets it.");
    } else {
        draft_message(draft, "%s is %s a flag or a lock that is not atomic", draft->element,
                      is_flag ? "used as" : "handed over through");
        draft_why(draft, "a plain access orders nothing. The compiler may read the word only once, "
                         "before the loop that waits, or move the write ahead of the data.");
    }
    if (tried && !is_flag)
        draft_label(draft, &tried->spot, "this is not atomic");
    draft_fix(draft,
              "make %s a 32-bit word, write it with %s, and wait for it with an %s of 0. Call %s "
              "before the write and after the wait. A lock must be tested and set in one step, "
              "with %s.",
              draft->element, draft_term(draft, TERM_ATOMIC_EXCH),
              draft_term(draft, TERM_ATOMIC_ADD), fence_for(draft),
              draft_term(draft, TERM_ATOMIC_CAS));
    if (wait && !tried)
        edit_plain_waits(&draft->finding.edits, draft->incident);
    return true;
}

bool diagnose_handoff(Draft *draft, const Race *race)
{
    const TriedChange *tried = trials_change(race->trials, CHANGE_FENCE);
    const Spot *signal = incident_spot(draft->incident, ROLE_SIGNAL);
    if (!tried && (!signal || !trials_allow(race->trials, CHANGE_FENCE)))
        return false;
    const Spot *fence = !tried ? incident_spot(draft->incident, ROLE_FENCE)
                        : tried->change.placement == PLACED_AT ? &tried->spot
                                                               : NULL;
    label_handoff(draft);
    if (fence) {
        draft_message(draft, "%s is handed to another block through a fence that covers one block",
                      draft->element);
        draft_label(draft, fence, "this fence has block scope");
        draft_why(draft, "a fence with block scope orders accesses for its own block. Another "
                         "block may see the flag before the data.");
        draft_fix(draft, "use %s %s, or cuda::thread_scope_device.",
                  draft_term(draft, TERM_DEVICE_FENCE), draft_where(draft, fence));
        return true;
    }
    draft_message(draft, "%s is handed over through a flag, with no fence before the flag is set",
                  draft->element);
    draft_why(draft, "atomics and volatile do not order the accesses around them, so the other "
                     "thread may see the flag before the data.");
    if (signal)
        draft_fix(
            draft,
            "call %s before the flag is set %s, and again after the other thread has seen it.",
            fence_for(draft), draft_where(draft, signal));
    return true;
}

// A lock or flag ordered the two accesses in the first run, but not in a replay.
bool diagnose_lucky_order(Draft *draft, const Race *race)
{
    if (!draft->record->launch.is_reordered || draft->facts->race.lost_update ||
        race->trials->changes)
        return false;
    draft_message(draft, "%s %s %s in an order that only luck gave them", race->rivals,
                  race->other->role == ROLE_WRITE ? "write" : "read and write", draft->element);
    draft_why(draft,
              "a lock or a flag happened to come between the two in this run. When the threads "
              "reach it in another order, nothing does.");
    draft_fix(draft,
              "if the write sets a first value, do that before the launch, with %s or another "
              "kernel: a lock would not make it come first. Move any other access inside the lock, "
              "or after the wait for the flag.",
              draft_term(draft, TERM_MEMSET));
    return true;
}

void explain_reader_lacks_fence(Draft *draft)
{
    draft_access(draft, draft->subject);
    draft_access(draft, draft->partner);
    label_handoff(draft);
    draft_message(draft, "%s is handed over through a flag, with a fence on the writer's side only",
                  draft->element);
    draft_why(draft, "the writer's fence sends the data before the flag. Without a fence of its "
                     "own, the reader may still fetch the data before it sees the flag.");
    draft_fix(draft, "call %s after the flag is seen %s%s.", fence_for(draft),
              draft_where(draft, incident_spot(draft->incident, ROLE_POLL)),
              draft_term(draft, TERM_OR_ACQUIRE));
    draft_trials(draft, NULL);
}
