// Races where two threads each read an element, change the value and write it back.
#include "report/explain/races/races.h"
#include "report/infer/update.h"

// Python source with no front end that compiles Python is taken to be Numba's.
static const char *atomic_name(const Draft *draft, AtomicCall call)
{
    Dialect python = dialect_has_python_kernels(draft->dialect) ? draft->dialect : DIALECT_NUMBA;
    return dialect_term(call.in_python ? python : DIALECT_C, call.function);
}

static bool lacks_atomic(const Draft *draft, AtomicCall call)
{
    return call.arguments && !call.in_python && call.function != TERM_ATOMIC_ADD &&
           word_is_any(draft->array.type ?: "", "float double");
}

// With no trial, an atomic is advised only where the order of the updates cannot matter: the
// operation commutes, and no update builds on another element, as the steps of a scan do.
static bool may_depend_on_order(const Draft *draft, const Race *race, Update update,
                                bool has_other_lines)
{
    bool commutes = update.atomic.arguments || draft->facts->race.update != UPDATE_OTHER ||
                    strcmp(update.operation ?: "", "*=") == 0;
    return race->trials->result != TRIAL_FAILED &&
           (!commutes || draft->facts->race.reads_others ||
            (has_other_lines && barrier_remark(draft, race)));
}

static void advise_turns_or_parts(Draft *draft, const Race *race)
{
    if (race->apart == APART_BLOCKS)
        draft_fix(draft,
                  "if the blocks are meant to take turns, as in the steps of a loop, make a "
                  "launch for each step. If their order does not matter, give each thread an "
                  "element of its own, and combine them in a second launch.");
    else
        draft_fix(draft,
                  "if the threads are meant to take turns, as in the steps of a loop, put %s "
                  "between the steps. If their order does not matter, give each thread an element "
                  "of its own, and combine them after a barrier.",
                  draft_term(draft, TERM_BLOCK_BARRIER));
}

bool diagnose_lost_update(Draft *draft, const Race *race)
{
    Update update = update_in_race(draft->incident);
    if (!update_is_lost(draft->incident))
        return false;
    const char *rivals = race->apart == APART_BLOCKS ? "blocks" : "threads";
    const TriedChange *tried = trials_change(race->trials, CHANGE_ATOMIC);
    if (tried && tried->change.update.kind == UPDATE_CLAIM) {
        draft_message(draft, "%s can each find %s free, and each take it", rivals, draft->element);
        draft_why(draft, "the test is a read, and the store a separate write. Another thread can "
                         "pass the same test between the two.");
        return true;
    }
    draft_message(draft, "%s update %s at the same time, so updates are lost", rivals,
                  draft->element);
    const char *aside = barrier_remark(draft, race);
    if (!aside && race->write->place->strength == STRENGTH_VOLATILE)
        aside = "volatile does not make the two one step.";
    draft_why(draft,
              "%s is a read and then a write. Two threads can read the same old value, and "
              "then one result overwrites the other.%s",
              update.operation ?: "the update", and_then(aside));

    bool has_other_lines = false;
    FOR_EACH (other, draft->incident->merged)
        has_other_lines |= !update_in_race(other).is_lost;
    const char *rest = "";
    if (has_other_lines && draft->incident->kind == KIND_SHARED_RACE)
        rest = phrase(" Put %s between the updates and the other lines shown, and let one thread "
                      "set the first value.",
                      draft_term(draft, TERM_BLOCK_BARRIER));
    const Statement *store = tree_at(race->write->at);
    bool has_companion =
        store && store->parent && store->parent->kind == STATEMENT_IF && store->next &&
        (update.atomic.function == TERM_ATOMIC_MAX || update.atomic.function == TERM_ATOMIC_MIN);
    if (has_companion)
        draft_fix(
            draft,
            "an atomic alone does not repair it, since the stores in the `if` belong together. "
            "Use %s for this one. In a second launch, let a thread whose value equals the "
            "result store the rest.",
            atomic_name(draft, update.atomic));
    else if (race->trials->result == TRIAL_FAILED && race->trials->kinds >> CHANGE_ATOMIC & 1)
        draft_fix(
            draft,
            "an atomic alone does not repair it. If it is a total, make its updates atomic, and "
            "repair the kernel's other races too.%s If it is a counter, keep what %s returns, and "
            "use that in place of the thread's other reads of it. If each thread needs a "
            "value of its own, use a local variable. Values that must change together need a "
            "lock or a second pass.",
            rest, draft_term(draft, TERM_ATOMIC_ADD));
    else if (may_depend_on_order(draft, race, update, has_other_lines))
        advise_turns_or_parts(draft, race);
    else if (race->write->place->size < sizeof(uint32_t))
        draft_fix(draft,
                  "give the elements 32 bits, which atomics need, and make it one step with %s.%s",
                  update.atomic.arguments ? atomic_name(draft, update.atomic) : "an atomic", rest);
    else if (lacks_atomic(draft, update.atomic))
        draft_fix(draft,
                  "CUDA has no %s for a %s. Make it one step with a loop around %s on its bits, or "
                  "give each thread its own element and combine them afterwards.%s",
                  atomic_name(draft, update.atomic), draft->array.type,
                  draft_term(draft, TERM_ATOMIC_CAS), rest);
    else if (update.atomic.arguments)
        draft_fix(draft, "make it one step: %s(%s).%s", atomic_name(draft, update.atomic),
                  update.atomic.arguments, rest);
    else if (draft->facts->race.update != UPDATE_OTHER)
        draft_fix(draft, "make it one step, with %s.%s",
                  draft_term(draft, atomic_function_for(draft->facts->race.update)), rest);
    else
        draft_fix(draft,
                  "make it one step with an atomic such as %s or %s, or give each thread its own "
                  "element and combine them afterwards.%s",
                  draft_term(draft, TERM_ATOMIC_ADD), draft_term(draft, TERM_ATOMIC_CAS), rest);
    return true;
}

// The repair makes an update atomic, and that is not one of the race's own lines.
bool diagnose_same_ticket(Draft *draft, const Race *race)
{
    const TriedChange *update = trials_change(race->trials, CHANGE_ATOMIC);
    if (!update)
        return false;
    draft_message(draft, "%s meet at %s, since an update that should keep them apart is lost",
                  race->rivals, draft->element);
    draft_label(draft, &update->spot, "this update is a read and then a write");
    draft_why(draft, "two threads can read the same old value there, and both go on with it.");
    return true;
}
