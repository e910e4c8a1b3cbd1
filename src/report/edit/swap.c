// Rewrites an update as a loop around atomicCAS, which computes it again until no other thread has
// come between its read and its write.
#include "report/edit/sync.h"
#include "report/phrase.h"

// atomicCAS takes integers only.
typedef struct {
    const char *type, *word, *to_word, *from_word;
} Swapped;

static const Swapped *swapped_as(const char *type)
{
    static const Swapped types[] = {
        {"float", "unsigned", "__float_as_uint", "__uint_as_float"},
        {"double", "unsigned long long", "__double_as_longlong", "__longlong_as_double"},
        {"long long", "unsigned long long", "", "(long long)"},
        {"int", "int", "", ""},
        {"unsigned", "unsigned", "", ""},
        {"unsigned int", "unsigned int", "", ""},
        {"unsigned long long", "unsigned long long", "", ""},
    };
    for (size_t i = 0; type && i < COUNT_OF(types); i++)
        if (strcmp(type, types[i].type) == 0)
            return &types[i];
    return NULL;
}

// An expression's text, with `old` for each mention of the element. NULL if it cannot be spelled.
static const char *with_old(Span expression, Span element, const char *old)
{
    const char *text = "";
    for (const Token *token = expression.begin; token < expression.end; token++) {
        const char *space = token > expression.begin && token->spaced ? " " : "";
        Span found = span_find_tokens(span_part(expression, token, expression.end), element);
        bool is_element = found.begin == token;
        // It would be part of a longer name, or a product that only looks like *p.
        if (is_element && (token_is_any(token - 1, ". -> &") || token_is_any(found.end, "[ . ->") ||
                           (token_is(token, "*") && token[1].spaced)))
            return NULL;
        text = phrase("%s%s%s", text, space, is_element ? old : token->text);
        token = is_element ? found.end - 1 : token;
    }
    return text;
}

// The element's new value, in terms of `old`. `test` is an `if` that reads it too, or NULL.
static const char *new_value(Mention target, const Statement *test, const char *old)
{
    const char *value = with_old(target.value, target.whole, old), *operator= target.assignment;
    if (value && strcmp(operator, "=") != 0)
        value = phrase("%s %.*s (%s)", old, (int)strlen(operator) - 1, operator, value);
    else if (!test && !span_find_tokens(target.value, target.whole).begin)
        return NULL; // another statement has read it
    if (!value || !test)
        return value;
    const char *condition = with_old(test->condition, target.whole, old);
    return condition ? phrase("%s ? (%s) : %s", condition, value, old) : NULL;
}

// For `old = element; element = f(old);`. The variable ends up with the value that was replaced.
static bool make_loop_after_copy(Edit **edits, const SyncEdit *edit, const Statement *store,
                                 Mention target)
{
    Span read, old = sync_copied_by(store->previous, target.whole, &read);
    const Swapped *as = swapped_as(sync_type_of(edit, &target));
    if (!old.begin || read.begin->line != edit->change->other_line || !as || *as->from_word ||
        strcmp(target.assignment, "=") != 0 || span_find_tokens(target.value, target.whole).begin)
        return false;
    const char *name = old.begin->text, *type = declaration_find(edit->spot->at, name).type ?: "";
    const char *value = with_old(target.value, old, "expected");
    if (!value || (strcmp(type, as->type) != 0 && strcmp(type, "auto") != 0) ||
        span_find(span_part(old, store->previous->span.begin, old.begin), "const &") ||
        span_find(store->span, "++ -- expected") || span_find(target.whole, name))
        return false;
    const char *call = sync_spell_atomic(
        edit, atomic_call_on(TERM_ATOMIC_CAS, &target, phrase("expected, %s", value)));
    return call &&
           edit_insert_before(edits, store,
                              phrase("{\n"
                                     "\t%s expected;\n"
                                     "\tdo {\n"
                                     "\t\texpected = %s;\n"
                                     "\t\t%s = %s;\n"
                                     "\t} while (%s != expected);\n"
                                     "}",
                                     as->type, name, name, call, name)) &&
           edit_remove(edits, store);
}

bool sync_make_swap_loop(Edit **edits, const SyncEdit *edit)
{
    const Statement *store = sync_store(edit), *test = store ? store->parent : NULL;
    if (!store || store->is_python || store->kind != STATEMENT_SIMPLE ||
        !edit->change->update.can_repeat)
        return false;
    Mention target = statement_assignment(store->span);
    if (!target.name || span_is_empty(target.value) || target.value.end != store->span.end - 1)
        return false;
    if (make_loop_after_copy(edits, edit, store, target))
        return true;
    if (edit->change->update.is_used)
        return false;
    if (test->kind != STATEMENT_IF || !span_find_tokens(test->condition, target.whole).begin)
        test = NULL;
    const Statement *whole = test ?: store;
    const Swapped *as = swapped_as(sync_type_of(edit, &target));
    if (!as || declaration_type_size(as->type) != edit->change->update.bytes ||
        (test && (test->otherwise || arrlen(test->children) > 1)) ||
        edit->change->other_line < whole->first_line ||
        span_find(whole->span, "++ -- word seen expected"))
        return false;
    const char *old = *as->from_word ? phrase("%s(expected)", as->from_word) : "expected";
    const char *value = new_value(target, test, old);
    if (!value)
        return false;
    const char *address = atomic_target(&target);
    bool needs_cast = *as->from_word || edit->change->update.is_volatile;
    const char *loop = phrase("{\n"
                              "\t%s *word = %s%s, seen = *word, expected;\n"
                              "\tdo {\n"
                              "\t\texpected = seen;\n"
                              "\t\tseen = atomicCAS(word, expected, %s);\n"
                              "\t} while (seen != expected);\n"
                              "}",
                              as->word, needs_cast ? phrase("(%s *)", as->word) : "", address,
                              *as->to_word ? phrase("%s(%s)", as->to_word, value) : value);
    return edit_insert_before(edits, whole, loop) && edit_remove(edits, whole);
}
