// Bounds a form by eliminating its variables, newest first. Each is replaced by its own bound, or
// through a fact in which it is the newest, and the best result is kept.
#include "ir/affine/linear.h"

enum { MOST_ELIMINATIONS = 48 }; // through facts, for one bound

#define UNBOUNDED ((Wide)1 << 120)

// --- Facts

const Fact *facts_add(Algebra *algebra, const Fact *facts, Linear form)
{
    if (!form.is_known || !form.count)
        return facts;
    Fact fact = {form, facts ? facts->length + 1 : 1, facts};
    return obstack_copy(&algebra->memory, &fact, sizeof fact);
}

const Fact *facts_join(Algebra *algebra, const Fact *facts, const Fact *more)
{
    for (; more; more = more->next)
        facts = facts_add(algebra, facts, more->form);
    return facts;
}

const Fact *facts_common(const Fact *a, const Fact *b)
{
    while (a && b && a != b) {
        if (a->length > b->length)
            a = a->next;
        else
            b = b->next;
    }
    return a && b ? a : NULL;
}

// --- Bounds

typedef struct {
    const Algebra *algebra;
    const Fact *facts;
    int eliminations; // that are left
} Search;

static Wide most_of(Search *search, Linear form);

static Wide most_of_term(const Algebra *algebra, Term term)
{
    Bounds bounds = algebra->variables[term.variable].bounds;
    return term.factor * (term.factor > 0 ? bounds.most : bounds.least);
}

static Wide most_through(Search *search, const Linear *form, const Linear *fact)
{
    Term newest = form->terms[form->count - 1];
    if (!fact->count || fact->terms[fact->count - 1].variable != newest.variable)
        return UNBOUNDED;
    int64_t unit = fact->terms[fact->count - 1].factor;
    if ((unit > 0) == (newest.factor > 0) || search->eliminations-- <= 0)
        return UNBOUNDED;
    int64_t common = linear_divisor((Linear){true, 1, unit, {newest}}),
            scale = llabs(unit) / common;
    Linear larger = linear_add(linear_times(*form, scale), *fact, llabs(newest.factor) / common);
    return larger.is_known ? floor_divide(most_of(search, larger), scale) : UNBOUNDED;
}

// A quotient lies between dividend / divisor and one less.
static Wide most_through_division(Search *search, const Linear *form, const Division *division)
{
    Linear remainder = linear_add(division->dividend, division->quotient, -division->divisor),
           room = linear_plus(linear_times(remainder, -1), division->divisor - 1);
    Wide first = most_through(search, form, &remainder), second = most_through(search, form, &room);
    return MIN(first, second);
}

static Wide most_of(Search *search, Linear form)
{
    if (!form.count)
        return form.constant;
    Term newest = form.terms[form.count - 1];
    const Variable *variable = &search->algebra->variables[newest.variable];
    Wide most =
        variable->kind == VARIABLE_PART && search->eliminations > 0
            ? most_through_division(search, &form, &search->algebra->divisions[variable->division])
            : UNBOUNDED;
    for (const Fact *fact = search->facts; fact && search->eliminations > 0; fact = fact->next) {
        Wide through = most_through(search, &form, &fact->form);
        most = MIN(most, through);
    }
    form.count--;
    Wide apart = most_of_term(search->algebra, newest) + most_of(search, form);
    return MIN(most, apart);
}

Bounds algebra_bounds(const Algebra *algebra, Linear form, const Fact *facts)
{
    Linear negated = linear_times(form, -1);
    if (!negated.is_known)
        return (Bounds){-UNBOUNDED, UNBOUNDED};
    int eliminations = facts ? MOST_ELIMINATIONS : 0;
    return (Bounds){-most_of(&(Search){algebra, facts, eliminations}, negated),
                    most_of(&(Search){algebra, facts, eliminations}, form)};
}

static bool holds(Bounds outer, Bounds inner)
{
    return inner.least >= outer.least && inner.most <= outer.most;
}

bool algebra_is_within(const Algebra *algebra, Linear form, const Fact *facts, Bounds limits)
{
    return holds(limits, algebra_bounds(algebra, form, NULL)) ||
           (facts && holds(limits, algebra_bounds(algebra, form, facts)));
}
