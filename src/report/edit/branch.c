// Splits an `if` in two, so that every thread reaches a barrier between its halves.
#include "report/edit/sync.h"
#include "report/phrase.h"

static Point point_at(const Statement *statement)
{
    return (Point){source_text(statement->span.source).path, NULL, statement->first_line};
}

// It reads only the thread's own variables, and calls nothing.
static bool is_own_arithmetic(const Statement *guard)
{
    Span condition = guard->condition;
    bool is_own = !span_find(condition, "-> = := ++ --");
    for (const Token *token = condition.begin; token < condition.end; token++)
        is_own &= !(token_is(token, "[") && !(guard->is_python && token_is(token - 1, "shape"))) &&
                  !(token_is(token, "(") && token > condition.begin && token_is_name(token - 1) &&
                    !token_is_any(token - 1, "len min max and or not"));
    Mention *mentions = statement_mentions(condition, NULL);
    FOR_EACH (mention, mentions)
        is_own &=
            !mention->is_element && !declaration_find(point_at(guard), mention->name).is_static;
    arrfree(mentions);
    return is_own;
}

// Whether a variable is a whole argument of a function that the file declares with a reference.
static bool may_pass_by_reference(const Mention *variable, Span body)
{
    const Token *name = variable->whole.begin, *opening = NULL;
    if (!token_is_any(name - 1, "( ,") || !token_is_any(variable->whole.end, ") ,"))
        return false;
    for (const Token *token = body.begin; token < name; token++)
        opening = token_is(token, "(") && token_closing(token) > name ? token : opening;
    if (!opening || !token_is_name(opening - 1) || token_is_any(opening - 1, "if while for"))
        return false;
    const Token *declared = span_find(source_whole(body.source), opening[-1].text);
    return token_is(declared + 1, "(") &&
           span_find(span_part(body, declared + 1, token_closing(declared + 1)), "&");
}

bool sync_can_test_again(const Statement *guard, const Token *until)
{
    bool can = is_own_arithmetic(guard);
    Span body = span_part(guard->span, guard->condition.end, until);
    Mention *mentions = statement_mentions(body, NULL);
    FOR_EACH (mention, mentions)
        if (mention->assignment || token_is(mention->whole.begin - 1, "&") ||
            may_pass_by_reference(mention, body))
            can &= mention->is_element || !span_find(guard->condition, mention->name);
    arrfree(mentions);
    return can;
}

// Declares before the `if` a variable that both halves use. It must be one plain value, whose name
// means nothing else out there.
static bool hoist(Edit **edits, const Statement *declaration, const Statement *guard)
{
    Span span = declaration->span;
    const Token *equals = span_find(span, "=");
    if (!equals || token_expression_end(span.begin) != span.end - 1 ||
        span_find(span_part(span, span.begin, equals), "* & [ static constexpr __shared__"))
        return false;
    const char *name = equals[-1].text, *type = declaration_find(point_at(declaration), name).type;
    Span after = span_part(span, guard->span.end, guard->parent->span.end);
    return declaration_type_size(type) && !declaration_find(point_at(guard), name).name &&
           !span_find(after, name) && !token_is(equals + 1, "{") &&
           edit_insert_before(edits, guard, phrase("%s %s{};", type, name)) &&
           edit_replace(edits, span_part(span, span.begin, equals), name);
}

bool sync_split_if(Edit **edits, const Statement *last, const char *barrier)
{
    const Statement *guard = last->parent;
    if (!sync_can_test_again(guard, last->span.end))
        return false;
    Span rest = span_part(guard->span, last->span.end, arrlast(guard->children)->span.end);
    FOR_EACH (child, guard->children)
        if (!guard->is_python && (*child)->span.end <= rest.begin &&
            edit_declares_name_used_in(*child, rest) && !hoist(edits, *child, guard))
            return false;
    return edit_interrupt_if(edits, last, barrier);
}
