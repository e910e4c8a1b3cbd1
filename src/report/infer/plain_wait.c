#include "report/infer/plain_wait.h"

#include "report/infer/array.h"

static bool only_passes_time(const Statement *statement)
{
    return statement->kind == STATEMENT_SIMPLE &&
           token_is_any(statement->span.begin, "; __nanosleep");
}

// `value = element`, where the element stays the same.
static bool reads_again(const Statement *statement)
{
    Mention copy = statement_assignment(statement->span);
    return statement->kind == STATEMENT_SIMPLE && copy.name && strcmp(copy.assignment, "=") == 0 &&
           copy.whole.end == copy.whole.begin + 1 && !span_find(copy.value, "++ --") &&
           !span_find_tokens(copy.value, copy.whole).begin;
}

bool is_wait_on_memory(const Statement *statement)
{
    if (!statement || statement->is_python)
        return false;
    const Statement *loop = statement->kind == STATEMENT_LOOP ? statement : statement->parent;
    if (!loop || loop->kind != STATEMENT_LOOP || token_is(loop->keyword, "for") ||
        span_find(loop->condition, "++ -- = += -="))
        return false;
    FOR_EACH (child, loop->children)
        if (*child == statement ? !reads_again(*child) : !only_passes_time(*child))
            return false;
    return true;
}

bool is_plain_access(const Spot *spot)
{
    return spot_is_access(spot) && spot->place->strength == STRENGTH_PLAIN && !spot->library;
}

const Spot *plain_wait_of(const Incident *race)
{
    FOR_EACH (spot, race->spots)
        if (is_plain_access(spot) && spot->role == ROLE_READ &&
            is_wait_on_memory(tree_at(spot->at)))
            return spot;
    return NULL;
}

const Spot *plain_wait_in(const Incident *race)
{
    const Spot *found = plain_wait_of(race);
    FOR_EACH (other, race->merged)
        found = found ?: plain_wait_in(other);
    return found;
}

// Whether a wait reads, with no call and no volatile, what the other access writes.
static bool waits_for(const Statement *wait, const Incident *race, const Spot *write)
{
    Span code =
        wait->kind == STATEMENT_LOOP ? wait->condition : statement_assignment(wait->span).value;
    const Token *member = span_find(code, ". ->");
    for (const Token *token = code.begin; token < code.end; token++)
        if (token_is(token, "volatile") || (token_is_name(token) && token_is(token + 1, "(")))
            return false;
    if (member && span_find(source_line_tokens(write->at), member[1].text))
        return true;
    // A cuda::atomic_ref does not name its member where it is used.
    return (!member || write->library) && span_find(code, array_at(race, write).name);
}

static void collect_waits(const Statement *statement, const Incident *race, const Spot *write,
                          const Statement ***waits)
{
    if (is_wait_on_memory(statement) && waits_for(statement, race, write))
        arrput(*waits, statement);
    FOR_EACH (child, statement->children)
        collect_waits(*child, race, write, waits);
    if (statement->otherwise)
        collect_waits(statement->otherwise, race, write, waits);
}

void plain_wait_locate(Incident *race)
{
    FOR_EACH (read, race->spots) {
        if (read->role != ROLE_READ || !read->place->has_no_line || !race->partner ||
            read->place->strength != STRENGTH_PLAIN)
            continue;
        const Statement *file = tree_at(race->kernel), **waits = NULL;
        while (file && file->parent)
            file = file->parent;
        if (file)
            collect_waits(file, race, read == race->subject ? race->partner : race->subject,
                          &waits);
        if (arrlen(waits) == 1) {
            arrfree(read->callers);
            *read = (Spot){read->place, ROLE_READ, .at = tree_start(*waits)};
        }
        arrfree(waits);
    }
}
