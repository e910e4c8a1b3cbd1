// Writes the signal for one of the user's waits, or the wait for a signal, from that statement's
// own text. Its form must show that the new statement does what the trial did.
#include "report/edit/sync.h"
#include "report/phrase.h"

// --- Statements

const Statement *sync_statement_on(const SyncEdit *edit, uint32_t line)
{
    Point at = {edit->spot->at.file, .line = line};
    const Statement *statement = line ? tree_at(at) : NULL;
    return statement && statement == tree_last_at(at) && !statement->is_python ? statement : NULL;
}

static bool is_assigned_in(Span span, const char *name)
{
    Mention *mentions = statement_mentions(span, name);
    bool is_assigned = false;
    FOR_EACH (mention, mentions)
        is_assigned |= mention->assignment && !mention->is_element;
    arrfree(mentions);
    return is_assigned;
}

bool sync_names_mean_same(Span code, const Statement *home, const SyncEdit *edit)
{
    const Statement *beside = sync_neighbor(edit);
    if (!beside)
        return false;
    const Token *place =
        place_is_before(edit->change->placement) ? beside->span.begin : beside->span.end;
    Span between = span_part(code, MIN(home->span.end, place), MAX(home->span.begin, place));
    for (const Token *token = code.begin; token < code.end; token++) {
        if (!token_is_name(token) || token_is_any(token - 1, ". -> ::"))
            continue;
        uint32_t declared = declaration_find(tree_start(home), token->text).line;
        if (is_assigned_in(between, token->text) ||
            (declared != home->first_line &&
             declared != declaration_find(tree_start(beside), token->text).line))
            return false;
    }
    return true;
}

bool sync_means_same_at(const Statement *statement, const SyncEdit *edit)
{
    return sync_names_mean_same(statement->span, statement, edit);
}

// --- Calls

typedef struct {
    Span object; // with its `.` or `->`; empty for a function
    const Token *name;
    Span arguments;
} CallParts;

// `name` is NULL unless the span is one call, perhaps cast to void.
static CallParts as_call(Span span)
{
    if (token_is(span.begin, "(") && token_is(span.begin + 1, "void"))
        span.begin = token_closing(span.begin) + 1;
    for (const Token *token = span.begin + 1; token < span.end; token++) {
        if (token_is_any(token, "= ++ --"))
            break;
        if (token_is(token, "(") && token_closing(token) == span.end - 1)
            return (CallParts){span_part(span, span.begin, token - 1), token - 1,
                               span_part(span, token + 1, span.end - 1)};
        if (token_is_any(token, "( ["))
            token = token_closing(token);
    }
    return (CallParts){0};
}

static CallParts call_of(const Statement *statement)
{
    return statement && statement->kind == STATEMENT_SIMPLE
               ? as_call(without_semicolon(statement->span))
               : (CallParts){0};
}

static bool have_same_text(Span one, Span other)
{
    return strcmp(span_text(one) ?: "", span_text(other) ?: "") == 0;
}

static Span first_argument(const Token *opening, Span within)
{
    return span_part(within, opening + 1, token_expression_end(opening + 1));
}

// For object.method(), the same with another method; else NULL.
static const char *with_method(CallParts call, const char *methods, const char *other)
{
    if (!call.name || !token_is_any(call.name, methods) || !token_is_any(call.name - 1, ". ->") ||
        !span_is_empty(call.arguments))
        return NULL;
    return phrase("%s%s%s()", strcmp(other, "arrive") == 0 ? "(void)" : "", span_text(call.object),
                  other);
}

// For an asm statement that is one PTX instruction with the modifier, the same with another.
static const char *with_modifier(const Statement *statement, const char *modifier,
                                 const char *other)
{
    const char *text = span_text(without_semicolon(statement->span));
    const char *found = text ? strstr(text, modifier) : NULL;
    if (!found || !token_is_any(statement->span.begin, "asm __asm__") ||
        strstr(found + 1, modifier))
        return NULL;
    return phrase("%.*s%s%s", (int)(found - text), text, other, found + strlen(modifier));
}

// --- Locks

typedef struct {
    Span parameters, body;
} Definition;

// Of the function with that name, if the token is where it is defined.
static Definition definition_at(Span file, const Token *name)
{
    if (!token_is_name(name) || !token_is(name + 1, "(") ||
        token_is_any(name, "if while for switch"))
        return (Definition){0};
    const Token *closing = token_closing(name + 1);
    if (!token_is(closing + 1, "{"))
        return (Definition){0};
    return (Definition){span_part(file, name + 2, closing),
                        span_part(file, closing + 2, token_closing(closing + 1))};
}

// Empty unless the file defines exactly one function of that name.
static Definition definition_of(Span file, const char *name)
{
    Definition found = {0};
    for (const Token *token = file.begin; token < file.end; token++) {
        Definition each = token_is(token, name) ? definition_at(file, token) : (Definition){0};
        if (each.body.begin && found.body.begin)
            return (Definition){0};
        found = each.body.begin ? each : found;
    }
    return found;
}

// The address of the word that code takes as a spin lock; empty if it has none.
static Span spin_lock_in(Span code)
{
    const Token *atomic = span_find(code, "atomicCAS atomicExch");
    return atomic ? first_argument(atomic + 1, code) : (Span){0};
}

// Whether a function's body is a fence, and the one write that frees what `lock` takes.
static bool frees_lock(Span body, Span lock, Primitive primitive)
{
    if (body.end - body.begin < 5 ||
        !token_is_any(body.begin, "__threadfence __threadfence_system"))
        return false;
    Span write = without_semicolon(span_part(body, body.begin + 4, body.end));
    CallParts call = as_call(write);
    Span word = call.name ? first_argument(call.name + 1, body) : (Span){0};
    if (!call.name || !span_is_empty(call.object) || word.end + 2 != call.arguments.end)
        return false;
    if (primitive == PRIMITIVE_SPIN_LOCK)
        return token_is(call.name, "atomicExch") && token_is(word.end + 1, "0") &&
               have_same_text(word, spin_lock_in(lock));
    const Token *loop = span_find(lock, "while");
    word.begin += token_is(word.begin, "&");
    return token_is(call.name, "atomicAdd") && token_is(word.end + 1, "1") && loop &&
           span_find_tokens(span_part(lock, loop, token_closing(loop + 1)), word).begin;
}

static const char *unlock_in_place(Span word, const Statement *wait, const SyncEdit *edit)
{
    return !span_is_empty(word) && edit->change->primitive == PRIMITIVE_SPIN_LOCK &&
                   sync_names_mean_same(word, wait, edit)
               ? phrase("__threadfence();\natomicExch(%s, 0)", span_text(word))
               : NULL;
}

// By the user's own function for that, if there is one.
static const char *unlock_for(const Statement *wait, const SyncEdit *edit)
{
    if (wait->kind == STATEMENT_LOOP)
        return unlock_in_place(spin_lock_in(wait->condition), wait, edit);
    CallParts call = call_of(wait);
    Span file = source_whole(wait->span.source);
    Definition lock = call.name ? definition_of(file, call.name->text) : (Definition){0};
    if (!lock.body.begin || !sync_means_same_at(wait, edit))
        return NULL;
    const Token *before = span_is_empty(call.object) ? wait->span.begin : file.end;
    for (const Token *token = file.begin; token < before; token++) {
        Definition other = definition_at(file, token);
        if (other.body.begin && have_same_text(other.parameters, lock.parameters) &&
            frees_lock(other.body, lock.body, edit->change->primitive))
            return phrase("%s%s(%s)", span_text(call.object) ?: "", token->text,
                          span_text(call.arguments) ?: "");
    }
    Span word = spin_lock_in(lock.body);
    bool is_parameter = word.end - word.begin == 1 && !span_find(lock.parameters, ",") &&
                        token_is(lock.parameters.end - 1, word.begin->text);
    return is_parameter ? unlock_in_place(call.arguments, wait, edit) : NULL;
}

// --- Barriers in PTX

// The one input of a call or an asm statement; else empty.
static Span sole_input(const Statement *statement)
{
    Span inputs = call_of(statement).arguments;
    if (token_is_any(statement->span.begin, "asm __asm__")) {
        const Token *opening = span_find(inputs, "(");
        if (!opening || span_find(span_part(inputs, token_closing(opening), inputs.end), "("))
            return (Span){0};
        inputs = span_part(inputs, opening + 1, token_closing(opening));
    }
    return inputs.begin && token_expression_end(inputs.begin) == inputs.end ? inputs : (Span){0};
}

// The arrival at another barrier, with this wait's barrier in its place. The wait's first argument
// is its barrier, in the arrival's form, if a like wait for the other barrier shows that.
static const char *arrival_like_twin(const Statement *wait, const SyncEdit *edit)
{
    const Statement *twin = sync_statement_on(edit, edit->change->twin_line);
    Span test = wait->kind == STATEMENT_LOOP ? wait->condition : without_semicolon(wait->span);
    test.begin += !span_is_empty(test) && token_is(test.begin, "!");
    CallParts call = span_is_empty(test) ? (CallParts){0} : as_call(test);
    Span theirs = twin ? sole_input(twin) : (Span){0},
         function = statement_function(tree_start(wait));
    if (!call.name || !span_is_empty(call.object) || span_is_empty(theirs))
        return NULL;
    Span own = first_argument(call.name + 1, test), whole = without_semicolon(twin->span);
    for (const Token *token = function.begin; token < function.end; token++)
        if (token_is(token, call.name->text) &&
            have_same_text(first_argument(token + 1, function), theirs) &&
            sync_names_mean_same(own, wait, edit))
            return phrase("%s%s%s", span_text(span_part(whole, whole.begin, theirs.begin)),
                          span_text(own), span_text(span_part(whole, theirs.end, whole.end)));
    return NULL;
}

// --- Counterparts

static const char *signal_for(const Statement *wait, Primitive primitive)
{
    CallParts call = call_of(wait);
    return primitive == PRIMITIVE_NAMED_BARRIER ? with_modifier(wait, ".sync", ".arrive")
           : primitive == PRIMITIVE_MBARRIER    ? with_method(call, "arrive_and_wait", "arrive")
           : primitive == PRIMITIVE_SEMAPHORE
               ? with_method(call, "acquire", "release")
               : with_method(call, "wait arrive_and_wait", "count_down");
}

static const char *wait_for(const Statement *signal, Primitive primitive)
{
    CallParts call = call_of(signal);
    return primitive == PRIMITIVE_NAMED_BARRIER ? with_modifier(signal, ".arrive", ".sync")
           : primitive == PRIMITIVE_MBARRIER    ? with_method(call, "arrive", "arrive_and_wait")
           : primitive == PRIMITIVE_SEMAPHORE   ? with_method(call, "release", "acquire")
                                                : with_method(call, "count_down", "wait");
}

static const char *repetition_of(const Statement *barrier, const SyncEdit *edit)
{
    CallParts call = call_of(barrier), replaced = call_of(edit->statement);
    if (edit->change->placement == PLACED_AT &&
        !(replaced.name && have_same_text(call.object, replaced.object)))
        return NULL;
    bool is_wait_loop = edit->change->agent && barrier->kind == STATEMENT_LOOP;
    return is_wait_loop ? span_text(barrier->span)
           : call.name  ? span_text(without_semicolon(barrier->span))
                        : NULL;
}

const char *sync_counterpart(const SyncEdit *edit)
{
    const CodeChange *change = edit->change;
    const Statement *other = edit->statement ? sync_statement_on(edit, change->other_line) : NULL;
    if (!other)
        return NULL;
    if (primitive_is_lock(change->primitive))
        return unlock_for(other, edit);
    const char *code = change->kind == CHANGE_REPEAT ? repetition_of(other, edit)
                       : change->kind == CHANGE_WAIT ? wait_for(other, change->primitive)
                                                     : signal_for(other, change->primitive);
    if (code)
        return sync_means_same_at(other, edit) ? code : NULL;
    return change->primitive == PRIMITIVE_MBARRIER ? arrival_like_twin(other, edit) : NULL;
}

// For `token = arrival`, the wait with that token; NULL if another statement uses it.
static const char *wait_with_token(const Statement *statement)
{
    Span span = without_semicolon(statement->span);
    const Token *equals = span_find(span, "=");
    if (statement->kind != STATEMENT_DECLARATION || !equals)
        return NULL;
    const char *token = equals[-1].text;
    CallParts call = as_call(span_part(span, equals + 1, span.end));
    if (!call.name || span_find(span_part(span, span.end, statement->parent->span.end), token))
        return NULL;
    if (token_is(call.name, "__mbarrier_arrive"))
        return phrase("while (!__mbarrier_test_wait(%s, %s)) {\n}", span_text(call.arguments),
                      token);
    return token_is(call.name, "arrive") && !span_is_empty(call.object)
               ? phrase("%swait(cuda::std::move(%s))", span_text(call.object), token)
               : NULL;
}

bool sync_await_arrival(Edit **edits, const SyncEdit *edit)
{
    const Statement *arrival = sync_statement_on(edit, edit->spot->at.line);
    const char *code = arrival ? wait_for(arrival, edit->change->primitive) : NULL;
    if (code)
        return edit_replace(edits, without_semicolon(arrival->span), code);
    code = arrival ? wait_with_token(arrival) : NULL;
    return code && edit_insert_after(edits, arrival, code);
}
