#include "report/explain/repair.h"

#include "report/edit/sync.h"

// --- A change in words

static const char *line_name(const Draft *draft, Point at)
{
    return point_shares_file(at, draft->subject->at) ? phrase("line %u", at.line) : point_name(at);
}

static const char *place_at_loop(const Draft *draft, const SyncEdit *edit)
{
    Point at = edit->spot->at;
    ChangePlace placement = edit->change->placement;
    const Statement *loop = sync_loop(edit);
    at.line = loop ? loop->first_line : at.line;
    if (placement == PLACED_LOOP_END && loop && span_find(loop->span, "continue"))
        return phrase(
            "where each round of the loop on %s ends, with an `if` in place of any `continue`",
            line_name(draft, at));
    return phrase("%s the loop %s %s",
                  placement == PLACED_LOOP_END     ? "at the end of"
                  : placement == PLACED_AFTER_LOOP ? "after"
                                                   : "before",
                  loop ? "that begins on" : "around", line_name(draft, at));
}

static const char *place_of(const Draft *draft, const SyncEdit *edit)
{
    Point at = edit->spot->at;
    ChangePlace placement = edit->change->placement;
    const Statement *jump =
        edit->statement && sync_is_on_way_out(edit) ? sync_neighbor(edit) : NULL;
    if (jump)
        return phrase("before the `%s` on %s", jump->keyword->text,
                      line_name(draft, tree_start(jump)));
    if (sync_is_on_way_out(edit))
        return phrase("on the way out at %s", line_name(draft, at));
    if (placement == PLACED_KERNEL_END) {
        const Statement *kernel = tree_enclosing(edit->statement, STATEMENT_FUNCTION);
        return kernel && !span_find(kernel->span, "return")
                   ? "at the end of the kernel"
                   : "at the end of the kernel, and before any `return`";
    }
    if (placement == PLACED_AT)
        return phrase("%s the one on %s", sync_replaces(edit) ? "in place of" : "after",
                      line_name(draft, at));
    if (placement == PLACED_AFTER && edit->statement && edit->statement->kind == STATEMENT_JUMP)
        return phrase("between computing the result on %s and returning it", line_name(draft, at));
    if (placement == PLACED_AFTER && edit->statement)
        at.line = edit->statement->last_line;
    if (placement == PLACED_AFTER || placement == PLACED_BEFORE)
        return phrase("%s %s", placement == PLACED_AFTER ? "after" : "before",
                      line_name(draft, at));
    return place_at_loop(draft, edit);
}

static const char *atomic_words(const SyncEdit *edit, const char *line)
{
    bool is_exchange = edit->change->update.kind >= UPDATE_EXCHANGE;
    const char *call = is_exchange ? sync_exchange_call(edit) : sync_atomic_call(edit);
    Term function = atomic_function_for(edit->change->update.kind);
    if (edit->change->other_line && edit->change->other_line != edit->spot->at.line)
        line = phrase("%s and its read on line %u", line, edit->change->other_line);
    if (call)
        return phrase("make %s one step: %s", line, call);
    if (edit->change->update.bytes < 4)
        return phrase(
            "give the elements 32 bits, and make the update on %s one step, with an atomic", line);
    if ((function != TERM_ATOMIC_CAS || is_exchange) && sync_has_atomic(edit, function))
        return phrase("make the update on %s one step, with %s", line, sync_term(edit, function));
    if (function == TERM_ATOMIC_ADD && edit->change->update.bytes == 8)
        return phrase("make the update on %s one step, with %s on it as an unsigned long long",
                      line, sync_term(edit, function));
    return phrase("make the update on %s one step, with a loop around %s", line,
                  sync_term(edit, TERM_ATOMIC_CAS));
}

static const char *flag_words(const SyncEdit *edit, const char *line)
{
    ChangeKind kind = edit->change->kind;
    const char *call = sync_flag_call(edit);
    if (kind == CHANGE_ATOMIC_READ)
        return phrase("read the flag on %s with %s", line,
                      call ?: phrase("an %s of 0", sync_term(edit, TERM_ATOMIC_ADD)));
    call = call ?: sync_term(edit, TERM_ATOMIC_EXCH);
    if (kind == CHANGE_ATOMIC_WRITE)
        return phrase("make the write on %s atomic, with %s", line, call);
    return phrase("test and set the lock in one step on %s, with %s in place of the read there and "
                  "the write on line %u",
                  line, call, edit->change->other_line);
}

static bool is_under_if(const SyncEdit *split)
{
    return split->change->other_line ||
           (split->statement && split->statement->kind == STATEMENT_IF);
}

// Without a cooperative launch, blocks meet only where a launch ends.
static const char *launch_words(const Draft *draft, const SyncEdit *edit, const char *line)
{
    bool is_in_loop = sync_loop(edit);
    if (edit->change->kind == CHANGE_SPLIT)
        return phrase("on %s, write the results to a second array%s%s", line,
                      is_under_if(edit) ? " that starts as a copy of the first" : "",
                      is_in_loop ? ", make a launch for each round of the loop, and swap the two "
                                   "arrays between launches"
                                 : "");
    return phrase(
        "end the launch %s, and go on in another%s",
        edit->change->placement == PLACED_AT ? phrase("at %s", line) : place_of(draft, edit),
        is_in_loop && edit->change->placement < PLACED_AFTER_LOOP ? ": make a launch for each step"
                                                                  : "");
}

static const char *split_words(const SyncEdit *edit, const char *line)
{
    const char *barrier = sync_call(edit);
    return phrase("on %s, read into a local variable, call %s%s, and then write%s", line, barrier,
                  is_under_if(edit) ? " outside the `if`" : "",
                  edit->change->ends_with_barrier ? phrase(", and call %s again", barrier) : "");
}

// Where the `if` cannot be split as it stands, its condition may well change on the way.
static const char *if_words(const SyncEdit *edit)
{
    Edit *edits = NULL;
    bool can_split = sync_edit_write(&edits, edit);
    arrfree(edits);
    return phrase(". Every thread must reach it, so end the `if` before it, and %s",
                  can_split ? "test the condition again after it"
                            : "do the rest under a second `if`, with the condition's first result "
                              "kept in a variable");
}

static const char *counterpart_words(const Draft *draft, const SyncEdit *edit)
{
    const CodeChange *change = edit->change;
    const char *code = sync_counterpart(edit), *place = place_of(draft, edit);
    if (code && !strchr(code, '\n'))
        return phrase("put %s %s", code, place);
    if (primitive_is_lock(change->primitive))
        return phrase("release the lock %s: call %s, and then %s", place,
                      sync_term(edit, TERM_DEVICE_FENCE),
                      change->primitive == PRIMITIVE_SPIN_LOCK
                          ? phrase("set it to 0 with %s", sync_term(edit, TERM_ATOMIC_EXCH))
                          : phrase("add 1 to the count that line %u waits on, with %s",
                                   change->other_line, sync_term(edit, TERM_ATOMIC_ADD)));
    if (change->kind == CHANGE_REPEAT)
        return phrase("repeat the %s of line %u %s", change->agent ? "wait" : "barrier",
                      change->other_line, place);
    bool is_signal = change->kind == CHANGE_SIGNAL;
    const char *action =
        change->primitive == PRIMITIVE_SEMAPHORE
            ? (is_signal ? "release the semaphore" : "acquire the semaphore")
        : change->primitive == PRIMITIVE_LATCH
            ? (is_signal ? "count down the latch" : "wait for the latch")
            : (is_signal ? "arrive at the barrier" : "arrive and wait at the barrier");
    return phrase("%s, %s of line %u", place, action, change->other_line);
}

static const char *operation_words(const Draft *draft, const SyncEdit *edit)
{
    const CodeChange *change = edit->change;
    const char *place = place_of(draft, edit);
    if (change->kind == CHANGE_PROXY_FENCE)
        return phrase("put a proxy fence (fence.proxy.async) %s", place);
    GroupInstructions group = group_instructions(change->agent);
    if (change->kind == CHANGE_COMMIT)
        return phrase("put %s %s", group.commit, place);
    bool needs_operands = draft->record->cause == CAUSE_RESULT_IN_FLIGHT;
    return phrase("put %s%s 0 %s%s", change->commits ? phrase("%s and ", group.commit) : "",
                  group.wait, place,
                  needs_operands ? ". In inline PTX, give the wait the accumulators as \"+f\" "
                                   "operands, so that the compiler keeps their uses after it"
                                 : "");
}

static const char *change_words(const Draft *draft, const SyncEdit *edit)
{
    const CodeChange *change = edit->change;
    const char *line = line_name(draft, edit->spot->at);
    if (change->reach == REACH_GRID && change->kind != CHANGE_FENCE &&
        !draft->record->launch.cooperative)
        return launch_words(draft, edit, line);
    switch (change->kind) {
    case CHANGE_WAIT_COUNT:
        return phrase("make the wait on %s leave %s in flight", line,
                      change->count ? phrase("only %s", phrase_count(change->count, "group"))
                                    : "0 groups");
    case CHANGE_WIDER_SCOPE:
        return phrase("use device scope on %s: drop the _block suffix, or use "
                      "cuda::thread_scope_device",
                      line);
    case CHANGE_ATOMIC:
        return phrase("%s%s", atomic_words(edit, line),
                      change->update.is_used && (change->update.kind == UPDATE_ADD ||
                                                 change->update.kind >= UPDATE_EXCHANGE)
                          ? ", and go on from the old value that it returns"
                          : "");
    case CHANGE_ATOMIC_READ:
    case CHANGE_ATOMIC_WRITE:
    case CHANGE_TEST_AND_SET:
        return flag_words(edit, line);
    case CHANGE_NO_BARRIER:
        return phrase("remove the barrier on %s", line);
    case CHANGE_SPLIT:
        return split_words(edit, line);
    case CHANGE_COPY_WAIT:
        return phrase("commit the copies and wait for them %s", place_of(draft, edit));
    case CHANGE_PROXY_FENCE:
    case CHANGE_GROUP_WAIT:
    case CHANGE_COMMIT:
        return operation_words(draft, edit);
    case CHANGE_AWAIT:
        return phrase("wait for the barrier where %s arrives at it", line);
    case CHANGE_REPEAT:
    case CHANGE_SIGNAL:
    case CHANGE_WAIT:
        return counterpart_words(draft, edit);
    case CHANGE_MOVE:
        return phrase("move line %u to %s", change->other_line, place_of(draft, edit));
    default:
        return phrase("put %s %s%s", sync_call(edit), place_of(draft, edit),
                      change->kind == CHANGE_BARRIER && sync_is_skipped(edit) ? if_words(edit)
                                                                              : "");
    }
}

// --- The repair

static void offer_repair(Draft *draft, const char *simpler)
{
    const Trials *trials = draft->incident->trials;
    const char *words = NULL;
    Edit *edits = NULL;
    bool is_written = true;
    FOR_EACH (tried, trials->changes) {
        SyncEdit edit = sync_edit_for(draft->incident, tried);
        is_written = is_written && sync_edit_write(&edits, &edit);
        const char *part = change_words(draft, &edit);
        if (!words || !strstr(words, part))
            words = !words ? part
                           : phrase("%s; %s%s", words,
                                    tried == &arrlast(trials->changes) ? "and " : "", part);
        if (tried->change.kind == CHANGE_WAIT_COUNT)
            draft_label(draft, &tried->spot, "this wait leaves the %s in flight",
                        tried->change.agent == AGENT_PRODUCT ? "wgmma" : "copy");
    }
    bool stands_for_launch = trials_need_grid_barrier(trials) && !draft->record->launch.cooperative;
    if (simpler)
        draft_fix(draft, "%s Or %s, which is what was tried.", simpler, words);
    else if (stands_for_launch && trials_change(trials, CHANGE_BARRIER))
        draft_fix(draft, "%s. Or use %s there.", words,
                  dialect_fill(draft->dialect, TERM_COOPERATIVE_LAUNCH, ",", NULL));
    else
        draft_fix(draft, "%s.", words);
    draft->finding.trial =
        phrase("with %s, the launch%s ran in four orders with no %s.",
               stands_for_launch             ? "a barrier for the whole grid there"
               : arrlen(trials->changes) > 1 ? "these changes"
                                             : "this change",
               trials->with_more_blocks ? ", also as two blocks of half the size," : "",
               draft->incident->kind == KIND_BARRIER_DIVERGENCE ? "divergence and no race"
               : draft->incident->kind == KIND_DEADLOCK         ? "deadlock and no race"
               : draft->incident->kind == KIND_USE_AFTER_FREE   ? "such access"
                                                                : "such race");
    draft->finding.was_tried = true;
    if (is_written)
        draft->finding.edits = edits;
    else
        arrfree(edits);
}

static const char *kinds_in_words(uint32_t kinds)
{
    static const char *const names[CHANGE_KIND_COUNT] = {
        [CHANGE_WAIT_COUNT] = "longer waits",
        [CHANGE_WIDER_SCOPE] = "wider scopes",
        [CHANGE_ATOMIC] = "atomics",
        [CHANGE_NO_BARRIER] = "fewer barriers",
        [CHANGE_BARRIER] = "barriers",
        [CHANGE_SPLIT] = "later writes",
        [CHANGE_COPY_WAIT] = "waits",
        [CHANGE_FENCE] = "fences",
        [CHANGE_PROXY_FENCE] = "proxy fences",
        [CHANGE_GROUP_WAIT] = "waits for groups",
        [CHANGE_COMMIT] = "commits",
        [CHANGE_MOVE] = "moved lines",
        [CHANGE_ATOMIC_READ] = "atomic reads",
        [CHANGE_ATOMIC_WRITE] = "atomic writes",
        [CHANGE_TEST_AND_SET] = "atomic locks",
        [CHANGE_AWAIT] = "arrivals that wait",
        [CHANGE_REPEAT] = "repeated barriers or waits",
        [CHANGE_SIGNAL] = "signals",
        [CHANGE_WAIT] = "waits for signals",
    };
    const char *words = NULL;
    for (ChangeKind kind = 0; kind < CHANGE_KIND_COUNT; kind++)
        if (kinds >> kind & 1)
            words = words ? phrase("%s, %s", words, names[kind]) : names[kind];
    return words;
}

void draft_trials(Draft *draft, const char *simpler)
{
    const Trials *trials = draft->incident->trials;
    if (trials->result == TRIAL_WORKED)
        offer_repair(draft, simpler);
    else if (trials->result)
        draft->finding.trial =
            phrase("%s (%s), and none was a whole repair%s.", phrase_count(trials->count, "change"),
                   kinds_in_words(trials->kinds),
                   trials->result == TRIAL_CUT_SHORT ? " within the limits of the search" : "");
    else if (trials->is_on_gpu)
        draft->finding.trial = "no. Repairs are tried only with --device=cpu.";
}

const char *draft_missing_step(Draft *draft)
{
    FOR_EACH (tried, draft->incident->trials->changes) {
        const CodeChange *change = &tried->change;
        Spot other = tried->spot;
        other.at.line = change->other_line;
        if (change->kind == CHANGE_AWAIT ||
            (change->kind == CHANGE_REPEAT && change->placement == PLACED_AT)) {
            draft_label(draft, &tried->spot, "this arrives, and does not wait");
            return "an arrival at a barrier only lets the others go on. The thread that arrives is "
                   "not held back.";
        }
        if (change->kind == CHANGE_WAIT) {
            draft_label(draft, &other, "nothing waits for this");
            return "a signal orders nothing until the other thread waits for it.";
        }
        if (change->kind == CHANGE_SIGNAL)
            return phrase(
                primitive_is_lock(change->primitive)
                    ? "a thread takes the lock on line %u, and never releases it."
                    : "the threads that line %u waits for never signal that they are done.",
                change->other_line);
    }
    return NULL;
}

void draft_repair_of_deadlock(Draft *draft)
{
    const Trials *trials = draft->incident->trials;
    if (draft->incident->kind != KIND_DEADLOCK || trials->result != TRIAL_WORKED)
        return;
    const char *cause = draft_missing_step(draft);
    if (cause)
        draft_why(draft, "%s", cause);
    else if (trials_change(trials, CHANGE_MOVE))
        draft_why(draft, "%s A signal and a wait are in the wrong order.", draft->finding.why);
    else
        draft_why(draft, "%s That follows from a data race in the same launch.",
                  draft->finding.why);
    offer_repair(draft, NULL);
}
