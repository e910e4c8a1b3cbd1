// Shows that an address determines the thread. An address is taken apart like a number into its
// digits: if it is high * m + low, and low always lies within one window of m values, then equal
// addresses agree in both parts. A part that is a single variable determines that variable.
#include "ir/affine/affine.h"

enum { MOST_SPLITS = 400 };

// The value that one of the accesses computes. Two executions have computed equal values.
typedef struct {
    Linear form;
    const Fact *facts;
} Member;

typedef struct {
    const Algebra *algebra;
    bool *is_equal; // for each variable: it has the same value in both executions
    bool has_learned;
    int splits; // that may still be tried
} Prover;

static void learn(Prover *prover, uint32_t variable)
{
    prover->has_learned |= !prover->is_equal[variable];
    prover->is_equal[variable] = true;
}

static bool is_equal(const Prover *prover, const Linear *form)
{
    bool all = form->is_known;
    for (uint32_t i = 0; i < form->count; i++)
        all &= prover->is_equal[form->terms[i].variable];
    return all;
}

static bool tells_of_thread(const Prover *prover, uint32_t variable)
{
    VariableKind kind = prover->algebra->variables[variable].kind;
    return !prover->is_equal[variable] && (kind == VARIABLE_PLACE || kind == VARIABLE_PART);
}

static bool is_in_all(const Member *members, Term term)
{
    FOR_EACH (member, members)
        if (linear_factor(&member->form, term.variable) != term.factor)
            return false;
    return true;
}

// Drops the terms that are equal anyway. False if nothing more can be learned from the rest.
static bool drop_equal_terms(const Prover *prover, Member *members)
{
    Linear first = members->form;
    bool has_more = false;
    for (const Term *term = first.terms; term < first.terms + first.count; term++) {
        if (!is_in_all(members, *term))
            continue;
        has_more |= tells_of_thread(prover, term->variable);
        for (ptrdiff_t i = 0; prover->is_equal[term->variable] && i < arrlen(members); i++)
            members[i].form = linear_without(members[i].form, term->variable);
    }
    return has_more;
}

// --- Splitting

// The multiple of `modulus` that is nearest to each large factor, divided by it.
static Linear high_part(Linear form, int64_t modulus)
{
    Linear high = linear_constant(0);
    for (const Term *term = form.terms; term < form.terms + form.count; term++)
        if (llabs(term->factor) >= modulus)
            high = linear_add(high, linear_term(term->variable, 1),
                              (int64_t)floor_divide(term->factor + modulus / 2, modulus));
    return high;
}

// False unless the low parts fit in one window, and something is left for the high parts.
static bool split(const Prover *prover, const Member *members, int64_t modulus, Member *high,
                  Member *low)
{
    Bounds *bounds = NEW_ARRAY(Bounds, arrlen(members));
    Wide start = 0;
    bool fits = true, has_high = false;
    for (ptrdiff_t i = 0; fits && i < arrlen(members); i++) {
        high[i] = low[i] = members[i];
        high[i].form = high_part(members[i].form, modulus);
        low[i].form = linear_add(members[i].form, high[i].form, -modulus);
        bounds[i] = algebra_bounds(prover->algebra, low[i].form, low[i].facts);
        start = i ? MIN(start, bounds[i].least) : bounds[i].least;
        fits = bounds[i].most - bounds[i].least < modulus;
    }
    for (ptrdiff_t i = 0; fits && i < arrlen(members); i++) {
        Wide windows = floor_divide(bounds[i].least - start, modulus);
        high[i].form = linear_plus(high[i].form, (int64_t)windows);
        low[i].form = linear_add(low[i].form, linear_constant((int64_t)windows), -modulus);
        fits = bounds[i].most - windows * modulus < start + modulus && windows <= INT64_MAX &&
               high[i].form.is_known && low[i].form.is_known;
        has_high |= windows || high[i].form.count;
    }
    free(bounds);
    return fits && has_high;
}

static int compare_falling(const void *a, const void *b)
{
    return (*(const int64_t *)a < *(const int64_t *)b) -
           (*(const int64_t *)a > *(const int64_t *)b);
}

// The factors, and the distances between the constants, as an stb_ds array with the largest first.
static int64_t *moduli_of(const Member *members)
{
    int64_t *moduli = NULL, least = INT64_MAX;
    FOR_EACH (member, members)
        least = MIN(least, member->form.constant);
    FOR_EACH (member, members) {
        arrput(moduli, (int64_t)((uint64_t)member->form.constant - (uint64_t)least));
        for (uint32_t i = 0; i < member->form.count; i++)
            arrput(moduli, llabs(member->form.terms[i].factor));
    }
    if (moduli)
        qsort(moduli, arrlenu(moduli), sizeof *moduli, compare_falling);
    return moduli;
}

static void deduce(Prover *prover, Member *members)
{
    if (!members || !drop_equal_terms(prover, members))
        return;
    bool is_single = members->form.count == 1;
    FOR_EACH (member, members)
        is_single &= linear_equals(&member->form, &members->form);
    if (is_single) {
        learn(prover, members->form.terms->variable);
        return;
    }
    int64_t *moduli = moduli_of(members);
    Member *high = NULL, *low = NULL;
    arrsetlen(high, arrlenu(members));
    arrsetlen(low, arrlenu(members));
    for (ptrdiff_t i = 0; i < arrlen(moduli) && moduli[i] > 1 && prover->splits > 0; i++) {
        if (i && moduli[i] == moduli[i - 1])
            continue;
        prover->splits--;
        if (split(prover, members, moduli[i], high, low)) {
            deduce(prover, low);
            deduce(prover, high);
            break;
        }
    }
    arrfree(moduli);
    arrfree(high);
    arrfree(low);
}

// --- The proof

// Conditions such as threadIdx.x == 0.
static void learn_from_guards(Prover *prover, const Member *members, uint32_t variable)
{
    Linear form = linear_term(variable, 1);
    Wide value = algebra_bounds(prover->algebra, form, members->facts).least;
    FOR_EACH (member, members)
        if (!algebra_is_within(prover->algebra, form, member->facts, (Bounds){value, value}))
            return;
    learn(prover, variable);
}

// A quotient and a remainder determine their dividend, and the other way round.
static void learn_from_divisions(Prover *prover)
{
    for (ptrdiff_t i = arrlen(prover->algebra->variables) - 1; i >= 0; i--) {
        const Variable *part = &prover->algebra->variables[i];
        if (part->kind == VARIABLE_PART &&
            is_equal(prover, &prover->algebra->divisions[part->division].dividend))
            learn(prover, (uint32_t)i);
    }
    FOR_EACH (division, prover->algebra->divisions) {
        Member *dividend = NULL;
        if (is_equal(prover, &division->quotient) && is_equal(prover, &division->remainder))
            arrput(dividend, ((Member){division->dividend, NULL}));
        deduce(prover, dividend);
        arrfree(dividend);
    }
}

static bool is_one_thread(const Prover *prover)
{
    for (ptrdiff_t i = 0; i < arrlen(prover->algebra->variables); i++)
        if (prover->algebra->variables[i].kind == VARIABLE_PLACE && !prover->is_equal[i])
            return false;
    return true;
}

bool accesses_are_exclusive(Algebra *algebra, const AffineAccess *accesses, size_t count)
{
    Member *members = NULL, *copy = NULL;
    for (const AffineAccess *access = accesses; access < accesses + count; access++) {
        Linear byte = algebra_variable(algebra, VARIABLE_FREE,
                                       (Bounds){0, access->instruction->access.size - 1});
        arrput(members, ((Member){linear_add(access->offset, byte, 1), access->facts}));
    }
    bool are_known = members;
    FOR_EACH (member, members)
        are_known &= member->form.is_known;
    Prover prover = {algebra, NEW_ARRAY(bool, arrlen(algebra->variables) + 1), are_known,
                     MOST_SPLITS};
    for (uint32_t i = 0; are_known && i < arrlen(algebra->variables); i++)
        if (tells_of_thread(&prover, i))
            learn_from_guards(&prover, members, i);
    arrsetlen(copy, count);
    while (copy && prover.has_learned && !is_one_thread(&prover)) {
        prover.has_learned = false;
        deduce(&prover, memcpy(copy, members, count * sizeof *members));
        learn_from_divisions(&prover);
    }
    bool are_exclusive = is_one_thread(&prover);
    free(prover.is_equal);
    arrfree(members);
    arrfree(copy);
    return are_exclusive;
}
