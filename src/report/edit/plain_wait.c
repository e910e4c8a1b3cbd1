#include "report/edit/plain_wait.h"

#include "report/edit/sync.h"
#include "report/infer/plain_wait.h"

// Of the races that have a wait, and so are on a flag.
static Spot *plain_accesses_of(const Incident *race, Spot *spots)
{
    FOR_EACH (spot, race->spots)
        if (is_plain_access(spot) && plain_wait_of(race))
            arrput(spots, *spot);
    FOR_EACH (other, race->merged)
        spots = plain_accesses_of(other, spots);
    return spots;
}

// The statement after a wait, if it stores a number to what the loop reads, and so takes a lock.
static const Statement *taker_after(const Statement *wait)
{
    const Statement *next = wait->kind == STATEMENT_LOOP ? wait->next : NULL;
    Mention set =
        next && next->kind == STATEMENT_SIMPLE ? statement_assignment(next->span) : (Mention){0};
    return set.name && set.value.end == set.value.begin + 1 && !token_is_name(set.value.begin) &&
                   span_find_tokens(wait->condition, set.whole).begin
               ? next
               : NULL;
}

static bool make_atomic(Edit **edits, const Incident *incident, const Spot *spot, ChangeKind kind)
{
    TriedChange untried = {{.kind = kind}, .spot = *spot};
    SyncEdit edit = sync_edit_for(incident, &untried);
    const Statement *taker = edit.statement ? taker_after(edit.statement) : NULL;
    if (taker && kind == CHANGE_ATOMIC_READ)
        untried.change = (CodeChange){CHANGE_TEST_AND_SET, .other_line = taker->first_line};
    return edit.statement && sync_make_flag_atomic(edits, &edit);
}

static bool is_fence(const Statement *statement)
{
    return statement && token_is_any(statement->span.begin, "__threadfence __threadfence_system");
}

// What the thread reads after a wait must not be fetched before the flag.
static bool fence_after_wait(Edit **edits, const Incident *incident, const Spot *spot)
{
    TriedChange untried = {{.kind = CHANGE_FENCE, .reach = REACH_GRID}, .spot = *spot};
    SyncEdit edit = sync_edit_for(incident, &untried);
    const Statement *wait = tree_at(spot->at);
    wait = wait->kind == STATEMENT_LOOP ? wait : wait->parent;
    return is_fence((taker_after(wait) ?: wait)->next) ||
           edit_insert_after(edits, wait, sync_call(&edit));
}

static bool takes_lock(const Spot *write, const Spot *spots)
{
    FOR_EACH (read, spots) {
        const Statement *wait = tree_at(read->at),
                        *taker = is_wait_on_memory(wait) ? taker_after(wait) : NULL;
        if (taker && point_shares_file(read->at, write->at) && taker->first_line == write->at.line)
            return true;
    }
    return false;
}

bool edit_plain_waits(Edit **edits, const Incident *race)
{
    Spot *spots = plain_accesses_of(race, NULL);
    bool is_written = true;
    FOR_EACH (spot, spots)
        if (spot->role == ROLE_READ && is_wait_on_memory(tree_at(spot->at)))
            is_written &= make_atomic(edits, race, spot, CHANGE_ATOMIC_READ) &&
                          fence_after_wait(edits, race, spot);
        else if (spot->role == ROLE_WRITE && !takes_lock(spot, spots))
            is_written &= make_atomic(edits, race, spot, CHANGE_ATOMIC_WRITE);
    arrfree(spots);
    if (!is_written)
        arrfree(*edits);
    return is_written;
}

bool edit_endless_wait(Edit **edits, const Incident *deadlock)
{
    const Statement *loop = tree_at(deadlock->subject->at);
    if (!is_wait_on_memory(loop) || loop->kind != STATEMENT_LOOP)
        return false;
    Span file = source_whole(loop->span.source);
    for (const Token *token = file.begin; token < file.end; token++) {
        if (!starts_with(token->text, "atomic") || !token_is(token + 1, "("))
            continue;
        const Token *name = token + 2 + token_is(token + 2, "&");
        if (token_is_name(name) && span_find(loop->condition, name->text))
            return make_atomic(edits, deadlock, deadlock->subject, CHANGE_ATOMIC_READ);
    }
    return false;
}
