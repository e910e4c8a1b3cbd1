// A read and a write on one line are not enough to go by: in a[i] += a[i - 1] they are of
// different elements. So both accesses must be spelled the same, and the write must use the read.
#include "report/infer/update.h"

#include "report/infer/array.h"
#include "report/infer/trial.h"
#include "report/phrase.h"

enum { LONGEST_UPDATE_IN_LINES = 4 };

static const struct {
    const char *spellings;
    Term function;
    bool negates; // atomicSub is for integers only
} atomics[] = {
    {"+= ++ +", TERM_ATOMIC_ADD, false},
    {"-= -- -", TERM_ATOMIC_ADD, true},
    {"|= |", TERM_ATOMIC_OR, false},
    {"&= &", TERM_ATOMIC_AND, false},
    {"^= ^", TERM_ATOMIC_XOR, false},
    {"max fmax fmaxf", TERM_ATOMIC_MAX, false},
    {"min fmin fminf", TERM_ATOMIC_MIN, false},
};

const char *atomic_target(const Mention *target)
{
    const char *element = span_text(target->whole);
    if (!target->whole.begin->is_python)
        return *element == '*' ? element + 1 : phrase("&%s", element);
    Span index = target->subscripts;
    if (span_is_empty(index))
        return NULL;
    if (token_closing(index.begin) + 1 != target->whole.end)
        return NULL;
    index = span_part(index, index.begin + 1, token_closing(index.begin));
    bool is_tuple = token_expression_end(index.begin) < index.end;
    return phrase(is_tuple ? "%s, (%s)" : "%s, %s", target->name, span_text(index) ?: "");
}

AtomicCall atomic_call_on(Term function, const Mention *target, const char *value)
{
    const char *address = atomic_target(target);
    return address ? (AtomicCall){function, phrase("%s, %s", address, value),
                                  target->whole.begin->is_python, .target = *target}
                   : (AtomicCall){0};
}

Term atomic_function_for(UpdateKind kind)
{
    static const Term functions[] = {
        [UPDATE_OTHER] = TERM_ATOMIC_CAS, [UPDATE_ADD] = TERM_ATOMIC_ADD,
        [UPDATE_AND] = TERM_ATOMIC_AND,   [UPDATE_OR] = TERM_ATOMIC_OR,
        [UPDATE_XOR] = TERM_ATOMIC_XOR,   [UPDATE_MIN] = TERM_ATOMIC_MIN,
        [UPDATE_MAX] = TERM_ATOMIC_MAX,   [UPDATE_EXCHANGE] = TERM_ATOMIC_EXCH,
        [UPDATE_CLAIM] = TERM_ATOMIC_CAS,
    };
    return functions[kind];
}

static AtomicCall atomic_call(const char *spelling, const Mention *target, Span operand)
{
    const char *value = span_text(operand) ?: "1";
    for (size_t i = 0; i < COUNT_OF(atomics); i++) {
        if (!word_is_any(spelling, atomics[i].spellings))
            continue;
        if (atomics[i].negates)
            value = phrase(operand.end - operand.begin > 1 ? "-(%s)" : "-%s", value);
        AtomicCall call = atomic_call_on(atomics[i].function, target, value);
        call.subtracted = atomics[i].negates ? operand : (Span){0};
        return call;
    }
    return (AtomicCall){0};
}

// Whether `operand` is all of one side of the operator, so that x - a + b is not taken for x - v.
static bool binds_tighter(Span operand, const Token *operator)
{
    for (const Token *token = operand.begin; token < operand.end; token++) {
        if (token_is_any(token, "( ["))
            token = token_closing(token);
        else if (token_is_any(token, "? || && | ^ & < > <= >= == != << >> if and or") ||
                 (token_is(operator, "-") && token_is_any(token, "+ -")))
            return false;
    }
    return true;
}

// For x = x + v, x = v + x and x = max(x, v), where `old` is the value that was read.
static AtomicCall atomic_for_assignment(const Mention *target, Span old)
{
    Span value = target->value;
    Span after = span_part(value, old.end + 1, value.end),
         before = span_part(value, value.begin, old.begin - 1);
    if (old.begin == value.begin && old.end < value.end && binds_tighter(after, old.end))
        return atomic_call(old.end->text, target, after);
    if (old.end == value.end && token_is_any(old.begin - 1, "+ | & ^") &&
        binds_tighter(before, old.begin - 1))
        return atomic_call(old.begin[-1].text, target, before);
    if (!token_is(value.begin + 1, "(") || token_closing(value.begin + 1) != value.end - 1)
        return (AtomicCall){0};
    if (old.begin == value.begin + 2 && token_is(old.end, ",") &&
        token_expression_end(old.end + 1) == value.end - 1)
        return atomic_call(value.begin->text, target, span_part(value, old.end + 1, value.end - 1));
    if (old.end == value.end - 1 && token_expression_end(value.begin + 2) == old.begin - 1)
        return atomic_call(value.begin->text, target,
                           span_part(value, value.begin + 2, old.begin - 1));
    return (AtomicCall){0};
}

// For if (v > x) x = v.
static AtomicCall atomic_for_comparison(const Mention *target, Span old)
{
    bool keeps_larger = token_is_any(old.begin - 1, "> >=") || token_is_any(old.end, "< <=");
    bool keeps_smaller = token_is_any(old.begin - 1, "< <=") || token_is_any(old.end, "> >=");
    // The value that is stored must be the one that was compared.
    ptrdiff_t length = target->value.end - target->value.begin;
    bool is_left = token_is_any(old.begin - 1, "> >= < <=");
    const Token *compared = is_left ? old.begin - 1 - length : old.end + 1;
    for (ptrdiff_t i = 0; i < length && compared > source_whole(old.source).begin; i++)
        if (!token_is(compared + i, target->value.begin[i].text))
            return (AtomicCall){0};
    if (keeps_larger == keeps_smaller)
        return (AtomicCall){0};
    return atomic_call(keeps_larger ? "max" : "min", target, target->value);
}

static Update classify(const Mention *write, const Mention *read)
{
    if (strcmp(write->assignment, "=") != 0) {
        bool is_step = word_is_any(write->assignment, "++ --"); // what follows is not its operand
        AtomicCall atomic =
            atomic_call(write->assignment, write, is_step ? (Span){0} : write->value);
        return (Update){read == write, write->assignment, atomic};
    }
    if (read == write)
        return (Update){0};
    if (read > write)
        return (Update){true, NULL, atomic_for_assignment(write, read->whole)};

    // The read comes first: it is copied to a variable that the write uses, or it is compared.
    const Token *before = read->whole.begin - 1;
    const Token *copy = token_is(before, "=") ? span_find(write->value, before[-1].text) : NULL;
    if (copy)
        return (Update){true, NULL,
                        atomic_for_assignment(write, span_part(write->value, copy, copy + 1))};
    AtomicCall atomic = atomic_for_comparison(write, read->whole);
    return (Update){atomic.arguments != NULL, NULL, atomic};
}

static Update update_in(Span lines, const char *name)
{
    Mention *mentions = statement_mentions(lines, name);
    const Mention *write = NULL, *read = NULL;
    bool is_one_element = true;
    FOR_EACH (mention, mentions) {
        is_one_element &= strcmp(span_text(mention->whole), span_text(mentions->whole)) == 0;
        if (mention->assignment)
            write = mention;
        else
            read = mention;
    }
    Update update = write && is_one_element ? classify(write, read ?: write) : (Update){0};
    arrfree(mentions);
    return update;
}

// Triton's way: store(x, load(x) + v).
static bool stores_what_it_loads(Span line)
{
    const Token *store = span_find(line, "store"), *load = span_find(line, "load");
    if (!store || load < store || !token_is(store + 1, "(") || !token_is(load + 1, "("))
        return false;
    const char *to = span_text(span_part(line, store + 2, token_expression_end(store + 2)));
    const char *from = span_text(span_part(line, load + 2, token_expression_end(load + 2)));
    return to && from && strcmp(to, from) == 0;
}

// A function may stand on one line, and its parameter list is not a use of the array.
static const Token *after_signature(Span line)
{
    const Token *brace = span_find(line, "{");
    bool has_signature = span_find(line, "__global__") || span_find(line, "__device__");
    return has_signature && brace ? brace + 1 : line.begin;
}

Update update_in_race(const Incident *race)
{
    const Spot *read = race->subject, *write = race->partner;
    if (!write || read->role == ROLE_ATOMIC || write->role == ROLE_ATOMIC)
        return (Update){0};
    if (write->role == ROLE_READ) {
        read = write;
        write = race->subject;
    }

    Span lines = source_line_tokens(write->at), first = source_line_tokens(read->at);
    Array array = array_at(race, write);
    Update update = {0};
    if (array.is_named && first.source == lines.source &&
        write->at.line - read->at.line < LONGEST_UPDATE_IN_LINES &&
        !statement_barrier_between(read->at, write->at))
        update = update_in(span_part(lines, after_signature(first), lines.end), array.name);
    // A mention leaves out a cast before it, as in *(volatile int *)p.
    if (update.atomic.arguments && token_is(update.atomic.target.whole.begin - 1, ")") &&
        token_is(update.atomic.target.whole.begin - 2, "*"))
        update.atomic.arguments = NULL;
    update.is_lost |= race->record->facts.race.lost_update ||
                      (write->at.line == read->at.line && stores_what_it_loads(lines));
    return update;
}

bool update_is_lost(const Incident *mistake)
{
    FOR_EACH (tried, mistake->trials->changes)
        if (tried->change.kind == CHANGE_ATOMIC &&
            race_has_lines(mistake, tried->spot.at, tried->spot.at.line))
            return true;
    return trials_allow(mistake->trials, CHANGE_ATOMIC) && update_in_race(mistake).is_lost;
}

// For a target that no mention covers, such as a call that returns a reference.
static AtomicCall call_for_whole(Span statement)
{
    Mention target = statement_assignment(statement);
    if (!target.name || statement.begin->is_python || target.whole.end - target.whole.begin < 2 ||
        token_is(statement.begin, "if") || span_find(target.value, "++ --"))
        return (AtomicCall){0};
    if (strcmp(target.assignment, "=") != 0)
        return atomic_call(target.assignment, &target, target.value);
    Span old = span_find_tokens(target.value, target.whole);
    bool is_only =
        old.begin && !span_find_tokens(span_part(old, old.end, target.value.end), old).begin;
    return is_only ? atomic_for_assignment(&target, old) : (AtomicCall){0};
}

// For the one (*(int *)p)++ in a statement, whose parentheses may hold any element.
static AtomicCall call_for_enclosed(Span statement)
{
    const Token *step = span_find(statement, "++ --");
    if (!step || span_find(span_part(statement, step + 1, statement.end), "++ --"))
        return (AtomicCall){0};
    for (const Token *opening = statement.begin; opening < step; opening++)
        if (token_is(opening, "(") && token_closing(opening) == step - 1 &&
            !token_is_name(opening - 1)) {
            Mention target = {opening[1].text, span_part(statement, opening + 1, step - 1),
                              .assignment = step->text};
            return atomic_call(step->text, &target, (Span){0});
        }
    return (AtomicCall){0};
}

AtomicCall update_call_for(Span statements)
{
    AtomicCall whole = call_for_whole(statements);
    whole = whole.arguments ? whole : call_for_enclosed(statements);
    if (whole.arguments)
        return whole;
    Mention *mentions = statement_mentions(statements, NULL);
    const char *name = NULL;
    FOR_EACH (mention, mentions)
        name = mention->assignment ? mention->name : name;
    arrfree(mentions);
    Update update = name ? update_in(statements, name) : (Update){0};
    return update.is_lost ? update.atomic : (AtomicCall){0};
}
