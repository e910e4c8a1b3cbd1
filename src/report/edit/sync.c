#include "report/edit/sync.h"

#include "report/phrase.h"
#include "report/source/script.h"

SyncEdit sync_edit_for(const Incident *incident, const TriedChange *tried)
{
    const Statement *statement = tree_at(tried->spot.at);
    if (statement && statement->kind >= STATEMENT_FUNCTION)
        statement = NULL;
    return (SyncEdit){incident, &tried->change, &tried->spot, statement};
}

// --- Spelling

const char *sync_term(const SyncEdit *edit, Term term)
{
    Dialect dialect = edit->incident->dialect;
    if (!edit->statement)
        return dialect_term(dialect, term);
    if (!edit->statement->is_python)
        return dialect_term(DIALECT_C, term);
    const char *text =
        dialect_term(dialect_has_python_kernels(dialect) ? dialect : DIALECT_NUMBA, term);
    if (!starts_with(text, "cuda."))
        return text;
    int length = (int)strcspn(text, "(");
    const char *name = script_name_for(edit->statement, phrase("numba.%.*s", length, text));
    return name ? phrase("%s%s", name, text + length) : text;
}

// The barrier of the group that a function of cooperative groups gives, such as this_grid. It goes
// through the variable that the user's function keeps the group in, if it has one.
static const char *group_barrier(const SyncEdit *edit, const char *function)
{
    Span before = statement_function_up_to(edit->spot->at);
    const Statement *declaration =
        tree_holding(span_part(before, span_find(before, function) ?: before.end, before.end));
    const Token *equals = declaration ? span_find(declaration->span, "=") : NULL;
    if (equals && declaration->kind == STATEMENT_DECLARATION &&
        !token_is(span_find(declaration->span, function) + 3, ".") &&
        tree_contains(declaration->parent, edit->statement))
        return phrase("%s.sync()", equals[-1].text);
    return edit->statement->is_python ? sync_term(edit, TERM_GRID_BARRIER)
                                      : phrase("cooperative_groups::%s().sync()", function);
}

const char *sync_call(const SyncEdit *edit)
{
    Reach reach = edit->change->reach;
    if (edit->change->kind == CHANGE_FENCE)
        return sync_term(edit, reach == REACH_GRID ? TERM_DEVICE_FENCE : TERM_BLOCK_FENCE);
    if (reach == REACH_CLUSTER)
        return edit->statement && !edit->statement->is_python ? group_barrier(edit, "this_cluster")
                                                              : "cluster.sync()";
    if (reach == REACH_GRID)
        return edit->statement ? group_barrier(edit, "this_grid")
                               : sync_term(edit, TERM_GRID_BARRIER);
    return sync_term(edit, reach == REACH_WARP ? TERM_WARP_BARRIER : TERM_BLOCK_BARRIER);
}

static const char *copy_wait(const Statement *statement)
{
    return span_find(source_whole(statement->span.source), "__pipeline_memcpy_async")
               ? "__pipeline_commit();\n__pipeline_wait_prior(0)"
               : "asm volatile(\"cp.async.wait_all;\" ::: \"memory\")";
}

// --- Places

// A macro may hide the loop that is meant.
static bool is_macro(const Statement *statement)
{
    const char *first = statement->span.begin->text;
    return statement->kind != STATEMENT_LOOP && token_is(statement->span.begin + 1, "(") &&
           strspn(first, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") == strlen(first);
}

const Statement *sync_loop(const SyncEdit *edit)
{
    const Statement *loop = edit->statement;
    while (loop && loop->kind != STATEMENT_LOOP)
        loop = is_macro(loop) || loop->kind == STATEMENT_FUNCTION ? NULL : loop->parent;
    return loop;
}

// The jump that a line's branch stands for, if that reads no memory.
static const Statement *way_out(const Statement *statement)
{
    if (statement->kind == STATEMENT_IF && !statement->otherwise && statement->children)
        statement = arrlast(statement->children);
    else if (statement->kind != STATEMENT_JUMP)
        statement = statement->next;
    return statement && statement->kind == STATEMENT_JUMP && !span_find(statement->span, "[ ( * ->")
               ? statement
               : NULL;
}

bool sync_is_on_way_out(const SyncEdit *edit)
{
    return primitive_is_lock(edit->change->primitive) && edit->change->placement == PLACED_AT;
}

const Statement *sync_neighbor(const SyncEdit *edit)
{
    const Statement *statement = edit->statement;
    if (sync_is_on_way_out(edit))
        return way_out(statement);
    switch (edit->change->placement) {
    case PLACED_BEFORE:
        return statement->first_line == edit->spot->at.line && statement->kind != STATEMENT_ELSE
                   ? statement
                   : NULL;
    case PLACED_AT:
    case PLACED_AFTER:
        statement = tree_last_at(edit->spot->at);
        return statement && statement->kind != STATEMENT_JUMP && statement->kind != STATEMENT_ELSE
                   ? statement
                   : NULL;
    case PLACED_KERNEL_END:
        statement = tree_enclosing(statement, STATEMENT_FUNCTION);
        return statement && statement->children && !span_find(statement->span, "return")
                   ? arrlast(statement->children)
                   : NULL;
    default:
        return sync_loop(edit);
    }
}

// Between computing a function's result and returning it.
static bool insert_in_return(Edit **edits, const Statement *statement, const char *code)
{
    Span span = statement->span;
    if (!token_is(span.begin, "return") || token_is_any(span.begin + 1, "; {") ||
        span_find(source_whole(span.source), "returned"))
        return false;
    return edit_replace(edits, span_part(span, span.begin, span.begin + 1),
                        statement->is_python ? "returned =" : "auto returned =") &&
           edit_insert_after(
               edits, statement,
               phrase("%s%s\nreturn returned", code, statement->is_python ? "" : ";"));
}

static bool insert(Edit **edits, const SyncEdit *edit, const char *code)
{
    const Statement *statement = sync_neighbor(edit);
    ChangePlace placement = edit->change->placement;
    bool is_before = place_is_before(placement);
    if (!code)
        return false;
    if (!statement)
        return placement == PLACED_AFTER && insert_in_return(edits, edit->statement, code);
    if (placement == PLACED_LOOP_END ||
        (edit->change->is_unrolled && statement->kind == STATEMENT_LOOP &&
         placement <= PLACED_BEFORE))
        return is_before ? edit_insert_first(edits, statement, code)
                         : !span_find(statement->span, "continue") &&
                               edit_insert_last(edits, statement, code);
    return is_before ? edit_insert_before(edits, statement, code)
                     : edit_insert_after(edits, statement, code);
}

bool sync_is_skipped(const SyncEdit *edit)
{
    return edit->change->if_line ||
           (edit->incident->trials->has_absences && edit->change->reach == REACH_BLOCK &&
            edit->statement && tree_enclosing(edit->statement->parent, STATEMENT_IF));
}

// A trial may have had the barrier inside the `if`, with the other threads gone. Splitting the `if`
// does the same only if nothing else can keep those threads from it.
static bool insert_across_if(Edit **edits, const SyncEdit *edit)
{
    ChangePlace placement = edit->change->placement;
    const Statement *last = sync_neighbor(edit);
    if (last && place_is_before(placement))
        last = last->previous;
    if (!last || placement <= PLACED_LOOP_END || last->parent->kind != STATEMENT_IF ||
        (edit->change->is_unrolled && last->kind == STATEMENT_LOOP))
        return false;
    const Statement *guard = last->parent;
    uint32_t tried = edit->change->if_line;
    bool is_alone = !tree_enclosing(guard->parent, STATEMENT_IF) && !edit->spot->callers;
    bool is_as_tried = tried
                           ? tried >= guard->first_line && tried <= guard->condition.end[-1].line &&
                                 (is_alone || !edit->incident->trials->has_absences)
                           : is_alone;
    return is_as_tried && guard->parent->kind != STATEMENT_ELSE &&
           sync_split_if(edits, last, sync_call(edit));
}

// The statement, if it is a call and all that its line has.
static const Statement *lone_call(const SyncEdit *edit)
{
    const Statement *statement = edit->statement;
    return statement->kind == STATEMENT_SIMPLE && statement == tree_last_at(edit->spot->at) &&
                   !span_find(statement->span, "=") && !is_macro(statement)
               ? statement
               : NULL;
}

bool sync_replaces(const SyncEdit *edit)
{
    return edit->change->placement == PLACED_AT && (!edit->statement || lone_call(edit));
}

// --- Changes within a line

static Span only(Span span, const Token *token)
{
    return span_part(span, token, token + 1);
}

static bool replace_within(Edit **edits, Span token, const char *at, size_t length, const char *new)
{
    const char *text = token.begin->text;
    return edit_replace(edits, token, phrase("%.*s%s%s", (int)(at - text), text, new, at + length));
}

static bool set_wait_count(Edit **edits, const SyncEdit *edit)
{
    const char *count = phrase("%u", edit->change->count), *digits = "0123456789";
    Span span = edit->statement->span;
    for (const Token *token = span.begin; token < span.end; token++) {
        const char *in_ptx = *token->text == '"' ? strstr(token->text, "wait_group") : NULL;
        in_ptx = in_ptx ? strchr(in_ptx, ' ') : NULL;
        if (in_ptx && strspn(++in_ptx, digits))
            return replace_within(edits, only(span, token), in_ptx, strspn(in_ptx, digits), count);
        if ((strcasestr(token->text, "wait") || token_is(token, "n32_t")) &&
            token_is_any(token + 1, "( <") && strspn(token[2].text, digits) &&
            token_is_any(token + 3, ") >"))
            return edit_replace(edits, only(span, token + 2), count);
    }
    return false;
}

// The scope of a cuda::atomic is part of its type, which other declarations must match.
static bool widen_types(Edit **edits, Span file)
{
    bool has_any = false;
    const Token *template = file.begin;
    for (const Token *token = file.begin; token < file.end; token++) {
        template = token_is(token, "<") ? token - 1 : template;
        if (token_is(token, "thread_scope_block") && token_is_any(template, "atomic atomic_ref"))
            has_any |= edit_replace(edits, only(file, token), "thread_scope_device");
    }
    return has_any;
}

static bool widen_scope(Edit **edits, const SyncEdit *edit)
{
    Span span = source_line_tokens(edit->spot->at);
    bool has_any = false;
    for (const Token *token = span.begin; token < span.end; token++) {
        const char *text = token->text, *in_ptx = *text == '"' ? strstr(text, ".cta") : NULL;
        if (starts_with(text, "atomic") && ends_with(text, "_block"))
            has_any |=
                replace_within(edits, only(span, token), strrchr(text, '_'), strlen("_block"), "");
        else if (in_ptx)
            has_any |= replace_within(edits, only(span, token), in_ptx, strlen(".cta"), ".gpu");
    }
    return has_any || widen_types(edits, source_whole(span.source));
}

static bool move(Edit **edits, const SyncEdit *edit)
{
    Point from = {edit->spot->at.file, .line = edit->change->other_line};
    const Statement *moved = tree_at(from), *beside = sync_neighbor(edit);
    if (!moved || !beside || moved != tree_last_at(from) || moved->parent != beside->parent ||
        moved == beside || !sync_means_same_at(moved, edit) ||
        (moved->is_python && moved->first_line != moved->last_line))
        return false;
    return insert(edits, edit, span_text(without_semicolon(moved->span))) &&
           edit_remove(edits, moved);
}

static bool insert_counterpart(Edit **edits, const SyncEdit *edit)
{
    const char *code = sync_counterpart(edit);
    if (code && sync_is_on_way_out(edit))
        return edit_insert_before(edits, sync_neighbor(edit), code);
    if (code && edit->change->placement == PLACED_AT)
        return edit_replace(edits, without_semicolon(edit->statement->span), code);
    return code && insert(edits, edit, code);
}

bool sync_edit_write(Edit **edits, const SyncEdit *edit)
{
    const CodeChange *change = edit->change;
    if (!edit->statement)
        return false;
    if (change->reach > REACH_BLOCK && change->kind != CHANGE_FENCE &&
        ((change->reach == REACH_GRID ? !edit->incident->record->launch.cooperative
                                      : edit->statement->is_python) ||
         (starts_with(sync_call(edit), "cooperative_groups") &&
          !edit_include(edits, edit->statement, "cooperative_groups.h"))))
        return false;
    if (change->kind == CHANGE_BARRIER && sync_is_skipped(edit))
        return insert_across_if(edits, edit);
    switch (change->kind) {
    case CHANGE_WAIT_COUNT:
        return set_wait_count(edits, edit);
    case CHANGE_WIDER_SCOPE:
        return widen_scope(edits, edit);
    case CHANGE_ATOMIC:
        if (change->update.kind >= UPDATE_EXCHANGE)
            return sync_make_exchange(edits, edit) || sync_make_swap_loop(edits, edit);
        return sync_atomic_call(edit) ? sync_make_atomic(edits, edit)
                                      : sync_make_swap_loop(edits, edit);
    case CHANGE_ATOMIC_READ:
    case CHANGE_ATOMIC_WRITE:
    case CHANGE_TEST_AND_SET:
        return sync_make_flag_atomic(edits, edit);
    case CHANGE_NO_BARRIER:
        return edit_remove(edits, lone_call(edit));
    case CHANGE_SPLIT:
        return sync_split_store(edits, edit);
    case CHANGE_COPY_WAIT:
        return insert(edits, edit, copy_wait(edit->statement));
    case CHANGE_PROXY_FENCE:
    case CHANGE_GROUP_WAIT:
    case CHANGE_COMMIT:
        return insert(edits, edit, sync_operation_code(edit));
    case CHANGE_MOVE:
        return move(edits, edit);
    case CHANGE_AWAIT:
        return sync_await_arrival(edits, edit);
    case CHANGE_REPEAT:
    case CHANGE_SIGNAL:
    case CHANGE_WAIT:
        return insert_counterpart(edits, edit);
    default:
        return sync_replaces(edit)
                   ? edit_replace(edits, without_semicolon(edit->statement->span), sync_call(edit))
                   : insert(edits, edit, sync_call(edit));
    }
}
