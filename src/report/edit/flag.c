// Rewrites the plain accesses to a flag or a lock as atomic calls.
#include "report/edit/sync.h"
#include "report/phrase.h"

// --- Elements

// The parenthesis that closes the cast in *(int *)&x, or NULL for an element of another form.
static const Token *end_of_cast(Span element)
{
    if (!token_is(element.begin, "*") || !token_is(element.begin + 1, "("))
        return NULL;
    const Token *closing = token_closing(element.begin + 1);
    return token_is(closing - 1, "*") && closing + 1 < element.end ? closing : NULL;
}

static Declaration declared_member(Span file, const char *name)
{
    const Token *declarator = span_find(file, name);
    Point at = {source_text(file.source).path, NULL, declarator->line};
    return declaration_find(at, name);
}

const char *sync_type_of(const SyncEdit *edit, const Mention *element)
{
    Span whole = element->whole;
    const Token *cast = end_of_cast(whole), *member = NULL, *name = NULL;
    if (cast)
        return span_text(
            span_part(whole, whole.begin + 2 + token_is(whole.begin + 2, "volatile"), cast - 1));
    uint32_t levels = 0; // subscripts after the last name
    for (const Token *token = whole.begin; token < whole.end; token++) {
        if (token_is(token, "[") || (name && token_is(token, "("))) {
            levels += token_is(token, "[");
            token = token_closing(token);
        } else if (token_is_any(token, ". ->")) {
            member = token + 1;
            levels = 0;
        } else if (!name && token_is_name(token)) {
            name = token;
        }
    }
    Declaration declared = member ? declared_member(source_whole(whole.source), member->text)
                           : name ? declaration_find(edit->spot->at, name->text)
                                  : (Declaration){0};
    bool is_value = levels + token_is(whole.begin, "*") == declared.pointers + declared.rank;
    return is_value ? declared.type : NULL;
}

// An atomic takes no pointer to volatile.
const char *sync_spell_atomic(const SyncEdit *edit, AtomicCall call)
{
    const char *function = sync_term(edit, call.function), *qualified = "(volatile ";
    if (!call.arguments)
        return NULL;
    if (!edit->change->update.is_volatile || call.in_python)
        return phrase("%s(%s)", function, call.arguments);
    if (starts_with(call.arguments, qualified))
        return phrase("%s((%s)", function, call.arguments + strlen(qualified));
    const char *type = sync_type_of(edit, &call.target);
    return type ? phrase("%s((%s *)%s)", function, type, call.arguments) : NULL;
}

// The span as an element in memory that other threads see; its name is NULL if it is anything else.
static Mention as_element(const SyncEdit *edit, Span span)
{
    span.begin += token_is_any(span.begin, "! not");
    const Token *cast = end_of_cast(span);
    Span plain = cast ? span_part(span, cast + 1 + token_is(cast + 1, "&"), span.end) : span;
    Mention *mentions = statement_mentions(plain, NULL), found = {0};
    if (mentions && mentions->whole.begin == plain.begin && mentions->whole.end == plain.end &&
        (cast || mentions->is_element ||
         declaration_find(edit->spot->at, mentions->name).is_static))
        found = *mentions;
    arrfree(mentions);
    found.whole = span;
    return found;
}

// --- Flags

// The one element that a loop's condition compares, or that a statement in its body copies.
static Mention awaited_element(const SyncEdit *edit)
{
    const Statement *statement = edit->statement;
    if (statement->kind != STATEMENT_LOOP) {
        Mention copy = statement_assignment(statement->span);
        return copy.name && edit->change->kind == CHANGE_ATOMIC_READ ? as_element(edit, copy.value)
                                                                     : (Mention){0};
    }
    Span condition = statement->condition;
    if (span_is_empty(condition))
        return (Mention){0};
    const Token *comparison = span_find(condition, "== != < > <= >=");
    if (!comparison)
        return as_element(edit, condition);
    Mention left = as_element(edit, span_part(condition, condition.begin, comparison)),
            right = as_element(edit, span_part(condition, comparison + 1, condition.end));
    return !left.name == !right.name || span_find(condition, "&& || and or") ? (Mention){0}
           : left.name                                                       ? left
                                                                             : right;
}

// The statement that stores to the flag, or that takes the lock after the loop; or NULL.
static const Statement *setter(const SyncEdit *edit)
{
    if (edit->change->kind == CHANGE_ATOMIC_WRITE)
        return sync_store(edit);
    const Statement *next = edit->statement->next;
    return next && next->kind == STATEMENT_SIMPLE && next->first_line == edit->change->other_line
               ? next
               : NULL;
}

static AtomicCall flag_call(const SyncEdit *edit)
{
    ChangeKind kind = edit->change->kind;
    const Statement *store = kind == CHANGE_ATOMIC_READ ? NULL : setter(edit);
    Mention set = store ? statement_assignment(store->span) : (Mention){0};
    if (kind != CHANGE_ATOMIC_READ && (!set.name || strcmp(set.assignment, "=") != 0))
        return (AtomicCall){0};
    Mention flag =
        kind == CHANGE_ATOMIC_WRITE ? as_element(edit, set.whole) : awaited_element(edit);
    if (!flag.name)
        return (AtomicCall){0};
    const char *type = sync_type_of(edit, &flag) ?: "";
    bool has_atomics = edit->statement->is_python || strcmp(type, "unsigned int") == 0 ||
                       word_is_any(type, "int unsigned float int32_t uint32_t");
    if (!has_atomics)
        return (AtomicCall){0};
    return store ? atomic_call_on(TERM_ATOMIC_EXCH, &flag, span_text(set.value))
                 : atomic_call_on(TERM_ATOMIC_ADD, &flag, "0");
}

const char *sync_flag_call(const SyncEdit *edit)
{
    return edit->statement ? sync_spell_atomic(edit, flag_call(edit)) : NULL;
}

bool sync_make_flag_atomic(Edit **edits, const SyncEdit *edit)
{
    const char *call = sync_flag_call(edit);
    if (!call)
        return false;
    if (edit->change->kind == CHANGE_ATOMIC_WRITE)
        return edit_replace(edits, without_semicolon(setter(edit)->span), call);
    return edit_replace(edits, flag_call(edit).target.whole, call) &&
           (edit->change->kind == CHANGE_ATOMIC_READ || edit_remove(edits, setter(edit)));
}
