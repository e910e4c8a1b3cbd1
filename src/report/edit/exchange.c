// Rewrites a read and a store of something new as one call: atomicExch, or atomicCAS if the store
// is only for an element that is still free.
#include "report/edit/sync.h"
#include "report/phrase.h"

typedef struct {
    const Statement *store;
    const Statement *test; // the `if` of a claim, or NULL
    Span read;             // the element, where it is read
    const char *expected;  // by a claim
    const char *call;      // NULL if it cannot be written
} Exchange;

static bool is_plain_value(Span value)
{
    return !span_is_empty(value) && !span_find(value, "++ -- = && || ? and or");
}

// What `subject` is compared with in a condition that is no more than that, or NULL.
static const char *compared_with(Span condition, Span subject, Span *found)
{
    *found = span_find_tokens(condition, subject);
    Span before = span_part(condition, condition.begin, found->begin ? found->begin - 1 : NULL),
         after = span_part(condition, found->begin ? found->end + 1 : NULL, condition.end);
    if (!found->begin)
        return NULL;
    if (found->begin == condition.begin)
        return token_is(found->end, "==") && is_plain_value(after) ? span_text(after) : NULL;
    if (found->end != condition.end)
        return NULL;
    if (token_is_any(before.end, "! not"))
        return span_is_empty(before) ? "0" : NULL;
    return token_is(before.end, "==") && is_plain_value(before) ? span_text(before) : NULL;
}

Span sync_copied_by(const Statement *copy, Span element, Span *read)
{
    Span code =
        copy && copy->kind <= STATEMENT_DECLARATION ? without_semicolon(copy->span) : (Span){0};
    const Token *equals = span_find(code, "=");
    *read = equals ? span_find_tokens(code, element) : (Span){0};
    if (!read->begin || read->begin != equals + 1 || read->end != code.end) {
        *read = (Span){0};
        return (Span){0};
    }
    const Token *name = token_is_name(equals - 1) ? equals - 1 : code.begin;
    return span_part(code, name, name + 1);
}

static bool has_function(const SyncEdit *edit, const Mention *element, bool is_claim)
{
    const char *type = sync_type_of(edit, element) ?: "";
    if (edit->statement->is_python)
        return is_claim && edit->change->update.bytes >= 4;
    return word_is_any(type, "int unsigned int32_t uint32_t") ||
           strcmp(type, "unsigned int") == 0 || starts_with(type, "unsigned long long") ||
           (!is_claim && strcmp(type, "float") == 0);
}

static Exchange find_exchange(const SyncEdit *edit)
{
    Exchange exchange = {sync_store(edit), .test = NULL};
    const Statement *store = exchange.store;
    Mention target = store ? statement_assignment(store->span) : (Mention){0};
    bool is_claim = edit->change->update.kind == UPDATE_CLAIM;
    if (!target.name || strcmp(target.assignment, "=") != 0 || !is_plain_value(target.value) ||
        !has_function(edit, &target, is_claim))
        return exchange;
    const char *operands = span_text(target.value);
    if (!is_claim) {
        Span copy = sync_copied_by(store->previous, target.whole, &exchange.read);
        if (copy.begin && span_find(store->span, copy.begin->text))
            return exchange;
    } else if (store->parent->kind == STATEMENT_IF && !store->previous) {
        const Statement *test = exchange.test = store->parent;
        Span copy = sync_copied_by(test->previous, target.whole, &exchange.read), compared;
        exchange.expected =
            compared_with(test->condition, copy.begin ? copy : target.whole, &compared);
        if (!exchange.expected)
            return exchange;
        exchange.read = copy.begin ? exchange.read : compared;
        operands = phrase("%s, %s", exchange.expected, operands);
    }
    if (exchange.read.begin && exchange.read.begin->line == edit->change->other_line)
        exchange.call =
            sync_spell_atomic(edit, atomic_call_on(atomic_function_for(edit->change->update.kind),
                                                   &target, operands));
    return exchange;
}

const char *sync_exchange_call(const SyncEdit *edit)
{
    return edit->statement ? find_exchange(edit).call : NULL;
}

bool sync_make_exchange(Edit **edits, const SyncEdit *edit)
{
    Exchange exchange = find_exchange(edit);
    const Statement *test = exchange.test;
    if (!exchange.call)
        return false;
    bool is_test_left = test && (exchange.store->next || test->otherwise);
    if (!test || is_test_left)
        return edit_replace(edits, exchange.read, exchange.call) &&
               edit_remove(edits, exchange.store);
    bool is_read_by_test = exchange.read.begin > test->span.begin;
    return (is_read_by_test ? edit_insert_before(edits, test, exchange.call)
                            : edit_replace(edits, exchange.read, exchange.call)) &&
           edit_remove(edits, test);
}
