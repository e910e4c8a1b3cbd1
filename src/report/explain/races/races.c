// Data races within a launch. Each diagnosis below tests for one cause, and the first that fits
// writes the explanation. Trials of repairs decide which can fit: the cause is what the repair that
// worked has removed. A diagnosis's own advice stands only where no repair is known to work.
#include "report/explain/races/races.h"

#include "report/explain/indices.h"

// Labels the two accesses, and returns them in order.
static Race label_race(Draft *draft)
{
    static const char *const rivals[] = {
        [APART_BLOCKS] = "blocks",
        [APART_WARPS] = "threads of a block",
        [APART_LANES] = "threads of a warp",
    };
    const Spot *a = draft->subject, *b = draft->partner;
    bool in_order = (point_compare(a->at, b->at) ?: (int)a->role - (int)b->role) <= 0;
    Race race = {in_order ? a : b, in_order ? b : a, .apart = incident_apart(draft->incident),
                 .trials = draft->incident->trials};
    bool first_writes = race.first->role == ROLE_WRITE || race.second->role == ROLE_READ;
    race.write = first_writes ? race.first : race.second;
    race.other = first_writes ? race.second : race.first;
    race.rivals = rivals[race.apart];
    draft_access(draft, race.first);
    draft_label(draft, race.second, "%s by %s, with %s to order the two", draft_done(race.second),
                draft_who(draft, race.second),
                draft->facts->race.handoff == HANDOFF_NO_PROXY_FENCE ? "no proxy fence"
                                                                     : "nothing");
    return race;
}

static const char *barrier_for(const Draft *draft, const Race *race)
{
    bool is_one_warp = race->apart == APART_LANES && incident_block_threads(draft->incident) <= 32;
    return draft_term(draft, is_one_warp ? TERM_WARP_BARRIER : TERM_BLOCK_BARRIER);
}

const char *barrier_remark(const Draft *draft, const Race *race)
{
    const Spot *barrier = incident_spot(draft->incident, ROLE_BARRIER);
    if (!barrier || race->apart != APART_BLOCKS)
        return NULL;
    return phrase("%s %s orders the threads of one block only.",
                  draft_term(draft, TERM_BLOCK_BARRIER), draft_where(draft, barrier));
}

// "between lines 12 and 15", or the like for accesses that are on one line or in two files.
static const char *between(const Race *race)
{
    Point from = race->first->at, to = race->second->at;
    if (point_compare(from, to) == 0)
        return "between the two accesses";
    if (!from.file || !to.file || strcmp(from.file, to.file) != 0)
        return phrase("between %s and %s", point_name(from), point_name(to));
    return phrase("between lines %u and %u", from.line, to.line);
}

static bool is_volatile(const Spot *spot)
{
    return spot->place->strength == STRENGTH_VOLATILE || spot->place->strength == STRENGTH_PEEK;
}

static const char *barrier_repair(const Draft *draft, const Race *race)
{
    const char *barrier = barrier_for(draft, race);
    Point first = race->first->at, second = race->second->at;
    if (!first.file || point_compare(first, second) != 0)
        return phrase("put %s %s, where every thread reaches it.", barrier, between(race));
    if (statement_loop_around(first, second))
        return phrase("end each round of the loop with %s. If two threads meet within one round, "
                      "also read into a local variable, call %s, and then write.",
                      barrier, barrier);
    return phrase("read into a local variable, call %s, and then write.", barrier);
}

static void blame_volatile(Draft *draft, const Race *race)
{
    const char *if_meant = "If any order will do, as in a search or an iteration to a fixed point, "
                           "say so: use the load() and store() of cuda::atomic_ref.";
    draft_message(draft, "%s share %s with nothing but volatile to order them", race->rivals,
                  draft->element);
    draft_why(draft, "volatile makes each access reach memory, but makes no thread wait.%s",
              race->apart == APART_LANES
                  ? " Since Volta, the threads of a warp need not run in step."
                  : "");
    if (race->apart == APART_LANES)
        draft_fix(draft,
                  "call %s between each read and the next write, and after the write. Or pass the "
                  "values with %s.",
                  draft_term(draft, TERM_WARP_BARRIER), draft_term(draft, TERM_SHUFFLE_DOWN));
    else if (race->apart == APART_WARPS)
        draft_fix(draft, "%s %s", barrier_repair(draft, race), if_meant);
    else
        draft_fix(
            draft,
            "split the kernel into two launches, or wait for a flag with %s on both sides. %s",
            draft_term(draft, TERM_DEVICE_FENCE), if_meant);
}

static bool diagnose_volatile(Draft *draft, const Race *race)
{
    if (!is_volatile(race->first) || !is_volatile(race->second))
        return false;
    blame_volatile(draft, race);
    return true;
}

// On a GPU, it is only known that the reader has also read some flag.
static const char *if_handed_over(const Draft *draft, const Race *race)
{
    if (!race->trials->is_on_gpu || draft->facts->race.handoff != HANDOFF_NO_FENCE)
        return NULL;
    return phrase("If a flag or a counter is meant to say that the total is ready, call %s before "
                  "it is set, and again after it is seen.",
                  draft_term(draft, TERM_DEVICE_FENCE));
}

static bool diagnose_plain_against_atomic(Draft *draft, const Race *race)
{
    bool first_is_atomic = race->first->place->strength >= STRENGTH_ATOMIC;
    if (first_is_atomic == (race->second->place->strength >= STRENGTH_ATOMIC))
        return false;
    const Spot *plain = first_is_atomic ? race->second : race->first;
    draft_message(draft, "%s is %s %s while other threads use it atomically", draft->element,
                  draft_done(plain), is_volatile(plain) ? "as volatile" : "plainly");
    draft_why(draft,
              "an atomic is safe against other atomics only. The %s %s %s can come "
              "before, after or among them.%s",
              is_volatile(plain) ? "volatile" : "plain", role_name(plain->role),
              draft_where(draft, plain), and_then(barrier_remark(draft, race)));
    if (race->apart != APART_BLOCKS)
        draft_fix(draft, "put %s %s, where every thread reaches it.",
                  draft_term(draft, TERM_BLOCK_BARRIER), between(race));
    else if (plain->role == ROLE_WRITE)
        draft_fix(draft,
                  "set the first value before the launch, with %s or another kernel. Any other "
                  "write must be an atomic too.",
                  draft_term(draft, TERM_MEMSET));
    else
        draft_fix(draft,
                  "read the total after the launch, on the host or in another kernel. For "
                  "the value at the time of an update, use what the atomic returns.%s",
                  and_then(if_handed_over(draft, race)));
    return true;
}

static bool diagnose_aliased_parameters(Draft *draft, const Race *race)
{
    Array written = array_at(draft->incident, race->write);
    Array other = array_at(draft->incident, race->other);
    if (written.parameter == other.parameter || MIN(written.parameter, other.parameter) < 0 ||
        strcmp(written.name, other.name) == 0)
        return false;
    int64_t offset = draft->record->memory.offset;
    draft_message(draft, "%s and %s are the same memory, so %s is written while it is %s as %s",
                  other.name, written.name, array_element(&written, offset),
                  draft_done(race->other), array_element(&other, offset));
    draft_label(draft, draft->incident->launch, "one allocation is passed as both %s and %s",
                other.name, written.name);
    draft_why(draft,
              "threads run in no fixed order, so one that uses %s may get the old value or "
              "the one that its neighbour has just stored in %s.",
              other.name, written.name);
    draft_fix(draft, "allocate a second array for %s, and swap the two pointers between launches.",
              written.name);
    return true;
}

static bool diagnose_two_writers(Draft *draft, const Race *race)
{
    if (race->trials->changes || race->other->role != ROLE_WRITE ||
        point_compare(race->first->at, race->second->at) != 0)
        return false;
    draft_message(draft, "%s write different values to %s", race->rivals, draft->element);
    draft_why(draft, "the writes come in no fixed order, so any one of the values may be left.");
    Span index = array_mention(&draft->array, race->write).subscripts;
    if (race->apart == APART_BLOCKS && declaration_trace(index, "threadIdx") &&
        !declaration_trace(index, GRID_WORDS))
        draft_fix(draft, "threadIdx starts again at 0 in each block. Index by %s.",
                  draft_term(draft, TERM_GLOBAL_INDEX));
    else if (draft->facts->race.follows_lock)
        draft_fix(draft, "make this write while holding the same lock as the other threads, before "
                         "it is released. An atomic alone would not keep it in step with what the "
                         "lock guards.");
    else
        draft_fix(draft,
                  "give each thread an element of its own, let only one thread write, or "
                  "combine the values with an atomic such as %s or %s.",
                  draft_term(draft, TERM_ATOMIC_ADD), draft_term(draft, TERM_ATOMIC_MAX));
    return true;
}

static void say_conflict(Draft *draft, const Race *race, const char *party)
{
    draft_message(draft, "one %s %s %s while another %s it", party, draft_does(race->other),
                  draft->element, draft_does(race->write));
}

// The repair completes the kernel's own signals and waits, or repeats its own barrier.
static bool diagnose_missing_wait(Draft *draft, const Race *race)
{
    const char *cause = draft_missing_step(draft);
    if (!cause && !trials_change(race->trials, CHANGE_REPEAT))
        return false;
    say_conflict(draft, race, race->apart == APART_BLOCKS ? "block" : "thread");
    draft_why(draft, "%s",
              cause
                  ?: "threads run at their own pace between barriers, and none came between "
                     "these two accesses.");
    return true;
}

// A cooperative kernel's barriers may already be grid.sync(), so the advice is to add another.
static bool diagnose_cooperative_blocks(Draft *draft, const Race *race)
{
    if (race->apart != APART_BLOCKS || !draft->record->launch.cooperative)
        return false;
    say_conflict(draft, race, "block");
    draft_why(
        draft,
        "blocks keep pace with each other only at %s, and none came between these two accesses.",
        draft_term(draft, TERM_GRID_BARRIER));
    draft_fix(draft,
              "call %s %s, where every thread reaches it. In a loop, end each round with one too.",
              draft_term(draft, TERM_GRID_BARRIER), between(race));
    return true;
}

static bool diagnose_blocks(Draft *draft, const Race *race)
{
    if (race->apart != APART_BLOCKS)
        return false;
    say_conflict(draft, race, "block");
    const Spot *barrier = incident_spot(draft->incident, ROLE_BARRIER);
    if (!barrier) {
        draft_why(draft, "blocks run in any order, or at the same time, so the result depends on "
                         "which comes first.");
        draft_fix(draft, "write the results to a second array, or split the kernel in two: one "
                         "launch ends before the next begins.");
        return true;
    }
    draft_label(draft, barrier, "this waits for the threads of its own block only");
    draft_why(draft, "%s Blocks run in any order, so one can be steps ahead of another.",
              barrier_remark(draft, race));
    draft_fix(draft,
              "make a launch for each step, since one launch ends before the next begins. "
              "Or use %s in place of %s.",
              dialect_fill(draft->dialect, TERM_COOPERATIVE_LAUNCH, ",", NULL),
              draft_term(draft, TERM_BLOCK_BARRIER));
    return true;
}

// A barrier stands between the two lines, so they can race only across two loop iterations.
static bool diagnose_second_barrier(Draft *draft, const Race *race)
{
    uint32_t barrier = statement_barrier_between(race->first->at, race->second->at);
    if (!barrier || !race_is_across_rounds(draft->incident))
        return false;
    uint32_t loop = statement_loop_around(race->first->at, race->second->at);
    draft_message(draft, "%s is %s for the next round while another thread still %s it",
                  draft->element, draft_done(race->first), draft_does(race->second));
    draft_why(draft,
              "the barrier on line %u holds line %u back until line %u is done. Nothing "
              "stops a fast thread from coming round to line %u again while a slow one is "
              "still on line %u.",
              barrier, race->second->at.line, race->first->at.line, race->first->at.line,
              race->second->at.line);
    draft_fix(draft, "add a second %s after line %u%s.", draft_term(draft, TERM_BLOCK_BARRIER),
              race->second->at.line,
              loop ? phrase(", at the end of the loop that begins on line %u", loop) : "");
    return true;
}

static bool diagnose_missing_barrier(Draft *draft, const Race *race)
{
    say_conflict(draft, race, "thread");
    draft_why(draft, "%s, so the result depends on which comes first.",
              race->apart == APART_LANES
                  ? "even the threads of one warp need not run in step"
                  : "the threads of a block run at their own pace between barriers");
    const char *aside = "";
    if (draft->incident->kind == KIND_GLOBAL_RACE && incident_grid_blocks(draft->incident) > 1)
        aside = " If blocks also share elements, use a second array or a second launch instead.";
    else if (race->apart == APART_LANES && incident_block_threads(draft->incident) > 32)
        aside = phrase(" Where only one warp takes part, %s is enough.",
                       draft_term(draft, TERM_WARP_BARRIER));
    draft_fix(draft, "%s%s", barrier_repair(draft, race), aside);
    return true;
}

static void advise_without_repair(Draft *draft, const Race *race)
{
    const char *if_unshared =
        draft->array.is_scalar ? "variable, make it a local one" : "element, check its index";
    bool may_be_in_place =
        race->other->role == ROLE_READ && draft->incident->kind == KIND_GLOBAL_RACE;
    draft_fix(draft,
              "no small repair is known. If the two threads are not meant to share this %s. %sIf "
              "one must wait for the other, it needs a barrier that every thread reaches, outside "
              "any `if` or uneven loop, or a lock or a flag.",
              if_unshared,
              may_be_in_place ? "If the read is meant to see the value from before the launch, "
                                "write the results to a second array. "
                              : "");
}

typedef enum {
    ADVICE_IS_TRIED,        // so it is withheld where the trials have failed
    ADVICE_IS_TRIED_NEARBY, // within a block. Between blocks, it needs another array or launch.
    ADVICE_IS_SIMPLER,      // than another launch, so it stands beside that repair
    ADVICE_IS_UNTRIED,
} AdviceKind;

void explain_race(Draft *draft)
{
    static const struct {
        bool (*fits)(Draft *, const Race *);
        AdviceKind advice;
    } diagnoses[] = {
        {diagnose_proxy_fence, ADVICE_IS_UNTRIED},
        {diagnose_agent, ADVICE_IS_UNTRIED},
        {diagnose_cluster, ADVICE_IS_UNTRIED},
        {diagnose_misplaced_line, ADVICE_IS_TRIED},
        {diagnose_missing_wait, ADVICE_IS_TRIED},
        {diagnose_copy_in_flight, ADVICE_IS_TRIED},
        {diagnose_narrow_atomic, ADVICE_IS_TRIED},
        {diagnose_plain_flag, ADVICE_IS_UNTRIED},
        {diagnose_handoff, ADVICE_IS_TRIED},
        {diagnose_lucky_order, ADVICE_IS_UNTRIED},
        {diagnose_lost_update, ADVICE_IS_UNTRIED},
        {diagnose_same_ticket, ADVICE_IS_TRIED},
        {diagnose_volatile, ADVICE_IS_UNTRIED},
        {diagnose_plain_against_atomic, ADVICE_IS_TRIED_NEARBY},
        {diagnose_aliased_parameters, ADVICE_IS_SIMPLER},
        {diagnose_two_writers, ADVICE_IS_UNTRIED},
        {diagnose_cooperative_blocks, ADVICE_IS_TRIED},
        {diagnose_blocks, ADVICE_IS_UNTRIED},
        {diagnose_second_barrier, ADVICE_IS_TRIED},
        {diagnose_missing_barrier, ADVICE_IS_TRIED},
    };
    Race race = label_race(draft);
    if (diagnose_index_without_block(draft))
        return;
    size_t fitting = 0;
    while (!diagnoses[fitting].fits(draft, &race))
        fitting++;
    AdviceKind advice = diagnoses[fitting].advice;
    if (advice == ADVICE_IS_TRIED_NEARBY)
        advice = race.apart == APART_BLOCKS ? ADVICE_IS_SIMPLER : ADVICE_IS_TRIED;
    if (advice == ADVICE_IS_TRIED && race.trials->result == TRIAL_FAILED)
        advise_without_repair(draft, &race);
    const Incident *cause = draft->incident->likely_cause;
    if (cause && !race.trials->changes)
        draft_fix(draft, "repair the race %s first, since this one may follow from it. If not, %s",
                  draft_where(draft, cause->subject), draft->finding.fix);
    bool has_simpler = advice == ADVICE_IS_SIMPLER && trials_need_grid_barrier(race.trials);
    draft_trials(draft, has_simpler ? draft->finding.fix : NULL);
}

void explain_same_value(Draft *draft)
{
    Race race = label_race(draft);
    draft_message(draft, "%s write the same value to %s, in no order", race.rivals, draft->element);
    draft_why(draft, "the result is right for as long as the values agree, but it is still a race, "
                     "and often a sign of work done twice.");
    draft_fix(draft,
              "let one thread write it. If it is a flag that any thread may raise, use %s or %s.",
              draft_term(draft, TERM_ATOMIC_EXCH), draft_term(draft, TERM_ATOMIC_OR));
}

void explain_volatile_for_sync(Draft *draft)
{
    Race race = label_race(draft);
    blame_volatile(draft, &race);
}

void explain_dropped_load(Draft *draft)
{
    Race race = label_race(draft);
    draft_message(draft, "a thread reads %s while another writes it, and then drops the value",
                  draft->element);
    draft_why(draft,
              "in this run no result could depend on the value, which a replay followed to its "
              "end. It is still a data race, and becomes a wrong result if the value is used.");
    draft_fix(draft, "move the read %s under the condition that its use is under.",
              draft_where(draft, race.other));
}

void explain_shuffled_load(Draft *draft)
{
    Race race = label_race(draft);
    draft_message(draft,
                  "a thread overwrites %s after another has read it, with only a shuffle between",
                  draft->element);
    draft_why(draft,
              "the shuffle needs the value, so the read has been made by then. But CUDA does "
              "not promise that a shuffle orders memory.");
    draft_fix(draft, "call %s before the write %s.", draft_term(draft, TERM_WARP_BARRIER),
              draft_where(draft, race.write));
}
