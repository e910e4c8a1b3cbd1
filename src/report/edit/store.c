// Rewrites an assignment: as one atomic call, or with a barrier between its reads and its write.
#include "report/edit/sync.h"
#include "report/phrase.h"

const Statement *sync_store(const SyncEdit *edit)
{
    const Statement *statement = edit->statement;
    if (!statement || statement != tree_last_at(edit->spot->at))
        return NULL;
    while (arrlen(statement->children) == 1 && !statement->otherwise)
        statement = statement->children[0];
    return statement->kind <= STATEMENT_DECLARATION && statement->first_line <= edit->spot->at.line
               ? statement
               : NULL;
}

// The last that a statement assigns; its name is NULL if there is none.
static Mention assignment_in(const Statement *statement)
{
    Mention *mentions = statement_mentions(statement->span, NULL), found = {0};
    FOR_EACH (mention, mentions)
        found = mention->assignment ? *mention : found;
    arrfree(mentions);
    return found;
}

static uint32_t count_of(Span span, const char *name)
{
    uint32_t count = 0;
    for (const Token *token = span.begin; token < span.end; token++)
        count += token_is(token, name);
    return count;
}

static Span function_of(const Statement *statement)
{
    return (tree_enclosing(statement, STATEMENT_FUNCTION) ?: statement)->span;
}

// --- Atomics

bool sync_has_atomic(const SyncEdit *edit, Term function)
{
    uint8_t bytes = edit->change->update.bytes;
    if (dialect_has_python_kernels(edit->incident->dialect))
        return bytes >= 4;
    if (edit->change->update.is_float)
        return bytes >= 4 && function == TERM_ATOMIC_ADD;
    const char *type = array_at(edit->incident, edit->incident->subject).type;
    return bytes == 4 || (bytes == 8 && type && starts_with(type, "unsigned long long"));
}

// Signed and unsigned numbers add alike, and CUDA has 64-bit atomics for one type only.
static bool needs_wide_cast(const SyncEdit *edit, Term function)
{
    return edit->change->update.bytes == 8 && !edit->change->update.is_float &&
           !sync_has_atomic(edit, function) && function != TERM_ATOMIC_MAX &&
           function != TERM_ATOMIC_MIN;
}

// The statements that an atomic call takes the place of.
typedef struct {
    const Statement *store;
    const Statement *comparison; // the `if` of a maximum or a minimum, or NULL
    const Statement *copy;       // the declaration of a variable for the old value, or NULL
    Span old;                    // its initializer
    Span expression;             // that has the update as a step, if no statement is just that
    bool is_copy_used;           // also after the store
    AtomicCall call;
} Replaced;

// The condition of an `if` or the value of a `return`, if it has a ++ or a --; else empty.
static Span expression_with_step(const Statement *statement)
{
    Span expression = {0};
    if (statement && statement->kind == STATEMENT_IF)
        expression = statement->condition;
    else if (statement && statement->kind == STATEMENT_JUMP)
        expression = without_semicolon(
            span_part(statement->span, statement->keyword + 1, statement->span.end));
    return span_find(expression, "++ --") ? expression : (Span){0};
}

static Replaced find_replaced(const SyncEdit *edit)
{
    Replaced replaced = {sync_store(edit), .copy = NULL};
    const Statement *store = replaced.store;
    Span expression = expression_with_step(edit->statement);
    if (!span_is_empty(expression))
        return (Replaced){.expression = expression, .call = update_call_for(expression)};
    if (!store)
        return replaced;
    replaced.call = update_call_for(store->span);
    if (replaced.call.arguments)
        return replaced;

    const Statement *parent = store->parent, *previous = store->previous;
    if (parent->kind == STATEMENT_IF && arrlen(parent->children) == 1 && !parent->otherwise &&
        !span_find(parent->condition, "&& || and or ! not")) {
        replaced.comparison = parent;
        replaced.call = update_call_for(parent->span);
    } else if (previous && previous->kind == STATEMENT_DECLARATION &&
               previous->first_line == edit->change->other_line) {
        const Token *equals = span_find(previous->span, "=");
        Span old =
            equals ? without_semicolon(span_part(previous->span, equals + 1, previous->span.end))
                   : (Span){0};
        const char *element = span_text(assignment_in(store).whole);
        replaced.copy = previous;
        replaced.old = old;
        replaced.is_copy_used =
            equals &&
            count_of(span_part(old, store->span.end, store->parent->span.end), equals[-1].text);
        if (equals && element && strcmp(span_text(old) ?: "", element) == 0 &&
            count_of(store->span, equals[-1].text) == 1)
            replaced.call =
                update_call_for(span_part(store->span, previous->span.begin, store->span.end));
    }
    return replaced;
}

// The negative of an unsigned operand is right only for a 32-bit integer. For any other element,
// an operand that may be unsigned gets the element's type first.
static AtomicCall with_safe_negation(const SyncEdit *edit, AtomicCall call)
{
    Span operand = call.subtracted;
    if (span_is_empty(operand) || call.in_python ||
        (edit->change->update.bytes == 4 && !edit->change->update.is_float))
        return call;
    Mention *mentions = statement_mentions(operand, NULL);
    bool is_signed =
        mentions ? mentions->whole.begin == operand.begin && mentions->whole.end == operand.end &&
                       word_is_any(sync_type_of(edit, mentions) ?: "", "int float double")
                 : !strpbrk(span_text(operand), "uU(");
    arrfree(mentions);
    if (is_signed)
        return call;
    const char *type = !edit->change->update.is_float    ? "long long"
                       : edit->change->update.bytes == 4 ? "float"
                                                         : "double";
    return atomic_call_on(call.function, &call.target,
                          phrase("-(%s)(%s)", type, span_text(operand)));
}

static const char *call_text(const SyncEdit *edit, AtomicCall call)
{
    // The function goes by the element's type, and the source may have converted to another.
    const char *type = array_at(edit->incident, edit->incident->subject).type;
    bool is_unsigned = type && (strstr(type, "unsigned") || starts_with(type, "uint"));
    bool keeps_meaning =
        edit->statement && (edit->statement->is_python ||
                            (call.function == TERM_ATOMIC_MAX || call.function == TERM_ATOMIC_MIN
                                 ? type && is_unsigned == edit->change->update.is_unsigned
                                 : edit->change->update.kind != UPDATE_OTHER));
    if (!call.arguments || !keeps_meaning)
        return NULL;
    call = with_safe_negation(edit, call);
    const char *own = sync_type_of(edit, &call.target);
    if (needs_wide_cast(edit, call.function) && !call.in_python &&
        declaration_type_size(own) == 8 && !edit->change->update.is_used)
        return phrase("%s((unsigned long long *)%s)", sync_term(edit, call.function),
                      call.arguments);
    return sync_has_atomic(edit, call.function) ? sync_spell_atomic(edit, call) : NULL;
}

const char *sync_atomic_call(const SyncEdit *edit)
{
    return call_text(edit, find_replaced(edit).call);
}

bool sync_make_atomic(Edit **edits, const SyncEdit *edit)
{
    Replaced replaced = find_replaced(edit);
    const char *call = call_text(edit, replaced.call);
    if (!call)
        return false;
    if (replaced.comparison) {
        const Statement *whole = replaced.comparison;
        return edit_insert_before(edits, whole, call) && edit_remove(edits, whole);
    }
    if (replaced.is_copy_used)
        return edit_replace(edits, replaced.old, call) && edit_remove(edits, replaced.store);
    bool is_step = !span_is_empty(replaced.expression);
    Span code = is_step ? replaced.expression : without_semicolon(replaced.store->span);
    Mention target = replaced.call.target;
    Span place = target.whole;
    if (token_is(place.begin - 1, "(") && token_is(place.end, ")")) // (*p)++
        place = span_part(place, place.begin - 1, place.end + 1);
    else if (token_is(place.begin, "*") && token_is_any(place.end, "++ --"))
        return false;
    bool is_postfix = token_is_any(place.end, "++ --");
    bool is_alone = is_postfix ? place.begin == code.begin && place.end + 1 == code.end
                    : span_is_empty(target.value)
                        ? place.begin == code.begin + 1 && place.end == code.end
                        : place.begin == code.begin && target.value.end == code.end;
    // An atomic returns the old value, as x++ does.
    if (!is_alone || is_step)
        return is_postfix && edit_replace(edits, span_part(code, place.begin, place.end + 1), call);
    // An optimizer may have let another read of the element use this one's value.
    return !edit->change->update.is_used && edit_replace(edits, code, call) &&
           (!replaced.copy || edit_remove(edits, replaced.copy));
}

// --- Splitting

typedef struct {
    const SyncEdit *edit;
    const Statement *store;
    Mention target;
    const char *element, *barrier;
} Split;

// A name that the function does not have yet, and that no other change of the repair takes.
static const char *new_name(const Split *split, const char *name)
{
    size_t splits = 0;
    FOR_EACH (tried, split->edit->incident->trials->changes)
        splits += tried->change.kind == CHANGE_SPLIT;
    if (splits > 1 || span_find(function_of(split->store), name))
        name = phrase("%s_%u", name, split->store->first_line);
    return name;
}

// The lines that follow the read: a barrier, the write, and perhaps another barrier.
static const char *rest_of(const Split *split, const char *write)
{
    const char *end = split->store->is_python ? "" : ";";
    const char *rest = phrase("%s%s\n%s", split->barrier, end, write);
    return split->edit->change->ends_with_barrier ? phrase("%s%s\n%s", rest, end, split->barrier)
                                                  : rest;
}

// Makes the statement compute the element's new value, and assign it to `variable` instead.
static bool assign_to(Edit **edits, const Split *split, const char *variable)
{
    Span whole = split->target.whole, value = split->target.value;
    const char *operator= split->target.assignment;
    Span start = span_part(whole, whole.begin, value.begin);
    const char *space = value.begin->spaced ? "" : " ";
    if (strcmp(operator, "=") == 0)
        return edit_replace(edits, start, phrase("%s =%s", variable, space));
    Mention *mentions = statement_mentions(value, NULL);
    bool is_primary =
        value.end - value.begin == 1 ||
        (mentions && mentions->whole.begin == value.begin && mentions->whole.end == value.end);
    arrfree(mentions);
    return edit_replace(edits, start,
                        phrase("%s = %s %.*s%s", variable, split->element,
                               (int)strlen(operator) - 1, operator, space)) &&
           (is_primary || edit_surround(edits, value, "(", ")"));
}

static bool split_in_place(Edit **edits, const Split *split)
{
    const char *name = new_name(split, "new_value");
    return assign_to(edits, split, split->store->is_python ? name : phrase("auto %s", name)) &&
           edit_insert_after(edits, split->store,
                             rest_of(split, phrase("%s = %s", split->element, name)));
}

// Whether the condition and the element mean the same after the `if` as in it.
static bool can_test_again(const Split *split, const Statement *guard)
{
    bool can = sync_can_test_again(guard, split->store->span.begin);
    Span body = span_part(guard->span, guard->condition.end, split->store->span.begin);
    Mention *mentions = statement_mentions(body, NULL);
    FOR_EACH (mention, mentions)
        can &= !mention->assignment || split->store->is_python ||
               !span_find(split->target.whole, mention->name);
    arrfree(mentions);
    return can;
}

// Every thread must reach the barrier, so the write gets an `if` of its own after it.
static bool split_across(Edit **edits, const Split *split, const Statement *guard)
{
    const char *name = new_name(split, "new_value"), *condition = span_text(guard->condition);
    bool tests_again = can_test_again(split, guard);
    if (guard->is_python)
        return tests_again && assign_to(edits, split, name) &&
               edit_insert_after(
                   edits, guard,
                   rest_of(split, phrase("if %s:\n\t%s = %s", condition, split->element, name)));

    const Incident *race = split->edit->incident;
    const Spot *write = race->subject->role == ROLE_WRITE ? race->subject : race->partner;
    const char *type = array_at(race, write).type;
    if (!type || split->target.subscripts.end != split->target.whole.end)
        return false;
    if (tests_again)
        return edit_insert_before(edits, guard, phrase("%s %s{};", type, name)) &&
               assign_to(edits, split, name) &&
               edit_insert_after(
                   edits, guard,
                   rest_of(split, phrase("if (%s) %s = %s", condition, split->element, name)));
    const char *pointer = new_name(split, "target");
    return write->place->strength == STRENGTH_PLAIN &&
           edit_insert_before(edits, guard,
                              phrase("%s %s{}, *%s = nullptr", type, name, pointer)) &&
           edit_insert_before(edits, split->store, phrase("%s = &%s", pointer, split->element)) &&
           assign_to(edits, split, name) &&
           edit_insert_after(edits, guard,
                             rest_of(split, phrase("if (%s) *%s = %s", pointer, pointer, name)));
}

// Threads that have left the kernel count as having arrived.
static bool is_early_exit(const SyncEdit *edit)
{
    const Statement *test = tree_at((Point){edit->spot->at.file, .line = edit->change->other_line});
    return test && test->kind == STATEMENT_IF && arrlen(test->children) == 1 &&
           token_is(test->children[0]->keyword, "return") && !edit->spot->callers;
}

bool sync_split_store(Edit **edits, const SyncEdit *edit)
{
    const Statement *store = sync_store(edit);
    if (!store)
        return false;
    Split split = {edit, store, assignment_in(store), .barrier = sync_call(edit)};
    Mention target = split.target;
    if (!target.name || target.whole.begin != store->span.begin || span_is_empty(target.value) ||
        token_is(target.value.begin, "{") || count_of(target.whole, target.name) > 1 ||
        span_find(target.whole, "++ --"))
        return false;
    split.element = span_text(target.whole);

    const Statement *guard = store->parent;
    bool is_on_line = store != edit->statement && guard->kind == STATEMENT_IF;
    if (is_on_line ||
        (guard->kind == STATEMENT_IF && guard->first_line == edit->change->other_line))
        return !store->next && !guard->otherwise && guard->parent->kind != STATEMENT_ELSE &&
               (!is_on_line || guard == edit->statement) &&
               (!is_on_line || !edit->change->other_line || is_early_exit(edit)) &&
               split_across(edits, &split, guard);
    return (!edit->change->other_line || is_early_exit(edit)) &&
           (store == edit->statement || edit->change->is_unrolled) && split_in_place(edits, &split);
}
