#include "report/edit/poller.h"

#include "report/source/declaration.h"
#include "report/source/statement.h"

// The statement of the kernel's own body that leads to a spot, or NULL.
static const Statement *outermost(const Spot *spot)
{
    const Statement *inner = tree_at(spot->callers ? arrlast(spot->callers) : spot->at);
    const Statement *kernel = inner ? tree_enclosing(inner, STATEMENT_FUNCTION) : NULL;
    return kernel ? tree_child_toward(kernel, inner) : NULL;
}

// Any call might hold a barrier.
static bool has_call(Span code)
{
    for (const Token *token = code.begin; token < code.end; token++)
        if (token_is_name(token) && token_is(token + 1, "(") &&
            !token_is_any(token, "if for while __syncwarp __threadfence __threadfence_system"))
            return true;
    return false;
}

const Statement *edit_barrier_after_poll(Edit **edits, const Spot *poll, const Spot *access,
                                         const char *barrier)
{
    const Statement *guard = outermost(poll), *user = access->callers ? NULL : outermost(access);
    if (!guard || !user || guard->kind != STATEMENT_IF || guard->otherwise ||
        user->parent != guard->parent || user->span.begin <= guard->span.begin)
        return NULL;
    Span so_far = span_part(guard->span, guard->parent->span.begin, guard->span.end),
         between = span_part(guard->span, guard->span.end, source_line_tokens(access->at).begin);
    bool is_one_in_each_block = declaration_trace(guard->condition, "threadIdx") &&
                                !declaration_trace(guard->condition, GRID_WORDS);
    return is_one_in_each_block && !span_find(so_far, "return") && !has_call(between) &&
                   edit_insert_after(edits, guard, barrier)
               ? guard
               : NULL;
}
